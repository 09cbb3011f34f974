// Quantized Binary, for any SVE2 vector length. Widening takes the even lanes or the odd ones, and narrowing puts them
// back, so nothing is ever permuted.

#include "core/microkernels/elementwise_template.h"
#include "neon/operator_tables.h"
#include "neon/sve_lanes.h"

namespace tandem::neon {
namespace {

struct Sve2 {
  static constexpr const char* kName = "sve2";
  static constexpr Feature kNeeds = Feature::sve | Feature::sve2;
};

/// rescale(), with no branch. Only an output's multiplier can need the left shift.
template <bool kMayGrow>
TANDEM_INLINE svint32_t rescale_vector(svint32_t x, Multiplier multiplier) {
  const svbool_t all = svptrue_b32();
  const int32_t exponent = multiplier.exponent;
  if constexpr (kMayGrow) x = svqshl_x(all, x, exponent > 0 ? exponent : 0);
  x = svqrdmulh(x, multiplier.mantissa);
  // The shift rounds ties upward, so negative values step down first, unless it is by 0.
  const svbool_t shifts = svcmplt(all, svdup_s32(exponent), 0);
  return svrshl_m(shifts, svadd_m(shifts, x, svasr_x(all, x, 31U)), exponent);
}

/// From the inputs to the output, all less their zero points.
template <ElementwiseOp kOp, class T, bool kMayGrow>
TANDEM_INLINE svint16_t combine_centred(svint16_t a, svint16_t b, const ElementwiseParams& p) {
  const svbool_t all = svptrue_b32();
  const auto part = [&](svint32_t x, svint32_t y) TANDEM_INLINE_LAMBDA {
    if constexpr (kOp != ElementwiseOp::multiply_quantized) {
      x = svmul_x(all, x, p.a_factor);
      y = rescale_vector<false>(svlsl_x(all, y, uint32_t{sum_left_shift(sizeof(T))}), p.b_multiplier);
    }
    return rescale_vector<kMayGrow>(combine_lanes<kKindOf<kOp>>(all, x, y), p.requantization.multiplier);
  };
  return svqxtnt(svqxtnb(part(svmovlb(a), svmovlb(b))), part(svmovlt(a), svmovlt(b)));
}

template <ElementwiseOp kOp, class T, bool kMayGrow, class Vector>
TANDEM_INLINE Vector combine_bytes(Vector a, Vector b, const ElementwiseParams& p) {
  const auto a_zero = static_cast<T>(p.requantization.input_zero_point);
  const auto b_zero = static_cast<T>(p.b_zero_point);
  const auto part = [&](auto x, auto y) TANDEM_INLINE_LAMBDA {
    return svqadd(combine_centred<kOp, T, kMayGrow>(svreinterpret_s16(x), svreinterpret_s16(y), p),
                  static_cast<int16_t>(p.requantization.output_zero_point));
  };
  const svint16_t even = part(svsublb(a, a_zero), svsublb(b, b_zero));
  const svint16_t odd = part(svsublt(a, a_zero), svsublt(b, b_zero));
  if constexpr (std::is_signed_v<T>) {
    return svqxtnt(svqxtnb(even), odd);
  } else {
    return svqxtunt(svqxtunb(even), odd);
  }
}

template <ElementwiseOp kOp, class T, bool kMayGrow>
void apply_quantized(const T* a, const T* b, T* output, size_t count, const ElementwiseParams p) {
  for_each_vector<T>(count, [&](svbool_t active, size_t i) TANDEM_INLINE_LAMBDA {
    auto x = svld1(active, a + i);
    if constexpr (sizeof(T) == 1) {
      x = combine_bytes<kOp, T, kMayGrow>(x, svld1(active, b + i), p);
    } else {
      x = combine_centred<kOp, T, kMayGrow>(x, svld1(active, b + i), p);
    }
    svst1(active, output + i, clamp_lanes<T>(active, x, p.requantization.range));
  });
}

template <ElementwiseOp kOp, class T>
void apply_any(const void* a, const void* b, void* output, size_t count, const ElementwiseParams& p) {
  const auto apply =
      p.requantization.multiplier.exponent > 0 ? apply_quantized<kOp, T, true> : apply_quantized<kOp, T, false>;
  apply(static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(output), count, p);
}

template <class V, ElementwiseOp kOp, class T>
consteval ElementwiseKernel sve2_kernel() {
  return describe_elementwise<V, kOp, T, T, T>(1, apply_any<kOp, T>);
}

constexpr ElementwiseKernel kKernels[] = {TANDEM_QUANTIZED_KERNELS(sve2_kernel, Sve2)};

}  // namespace

constinit const Table<ElementwiseKernel> kSve2Elementwise = kKernels;

}  // namespace tandem::neon
