// Quantized 8-bit addition and subtraction, which residual networks do after every block. The generic kernel is nearly
// all shifts, which most cores have one pipe for; this one spreads the same exact arithmetic over both.

#include "core/microkernels/elementwise_template.h"
#include "neon/int8_vectors.h"
#include "neon/operator_tables.h"

namespace tandem::neon {
namespace {

struct V : Int8Vectors {
  static constexpr const char* kName = "neon_8bit";
};

template <class T>
TANDEM_INLINE Several<V::I16, 2> centred(const T* from, int32_t zero_point) {
  const Several<V::I16, 2> wide = V::widen(V::load(from));
  const V::I16 zero = V::widen(V::splat(static_cast<T>(zero_point))).part[0];
  return {wide.part[0] - zero, wide.part[1] - zero};
}

template <ElementwiseOp kOp, Rounding kRounding, class T>
TANDEM_INLINE void sum_blocks(const T* a, const T* b, T* output, size_t count, const ElementwiseParams p,
                              const OutputParams& output_params) {
  static_assert(sum_left_shift(1) == 20);
  const Requantizer<V, kRounding> requantize(output_params);
  const V::I32 mantissa = V::splat(p.requantization.multiplier.mantissa);
  const V::I32 exponent = V::splat(p.requantization.multiplier.exponent + V::kExponentBias);
  const V::I32 b_mantissa = V::splat(p.b_multiplier.mantissa);
  // Stepping negative values down is wrong for a shift of 0. That means a factor of exactly 1/2, which rounds nothing,
  // so the input can as well be doubled and shifted by 1.
  const bool is_half = p.b_multiplier.exponent == 0;
  const V::I16 b_scale = V::splat(static_cast<int16_t>(is_half ? 32 : 16));
  const V::I32 b_shift = V::splat(is_half ? -1 : p.b_multiplier.exponent);
  const int16x4_t a_scale = vdup_n_s16(static_cast<int16_t>(p.a_factor / 32));

  for (size_t i = 0; i < count; i += V::kBytes) {
    const Several<V::I16, 2> x = centred(a + i, p.requantization.input_zero_point);
    const Several<V::I16, 2> y = centred(b + i, p.b_zero_point);
    Several<V::I32, 4> sums;
    TANDEM_UNROLL
    for (int part = 0; part < 4; ++part) {
      const V::I16 upper_halves = vzipq_s16(V::I16{}, y.part[part / 2] * b_scale).val[part % 2];
      const V::I32 product = V::high_product(V::as<V::I32>(upper_halves), b_mantissa);
      const V::I32 term = vrshlq_s32(product + (product >> 31), b_shift);
      const V::I16 first = x.part[part / 2] << 5;
      sums.part[part] = vmlal_s16(kOp == ElementwiseOp::add_quantized ? term : -term,
                                  part % 2 == 0 ? vget_low_s16(first) : vget_high_s16(first), a_scale);
    }
    V::store(output + i,
             requantize(sums, {mantissa, mantissa, mantissa, mantissa}, {exponent, exponent, exponent, exponent}));
  }
}

template <ElementwiseOp kOp, class T>
void sum(const void* a, const void* b, void* output, size_t count, const ElementwiseParams& p) {
  constexpr uint8_t kFlip = std::is_signed_v<T> ? 0x80 : 0;
  const Requantization& q = p.requantization;
  const auto as_unsigned = [](int32_t value) { return static_cast<uint8_t>(value ^ kFlip); };
  const OutputParams output_params{.zero_point = as_unsigned(q.output_zero_point),
                                   .low = as_unsigned(q.range.min),
                                   .high = as_unsigned(q.range.max),
                                   .flip = kFlip};
  with_rounding(cheapest_rounding(q.multiplier.exponent, output_params),
                [&]<Rounding kRounding>() TANDEM_INLINE_LAMBDA {
                  sum_blocks<kOp, kRounding>(static_cast<const T*>(a), static_cast<const T*>(b),
                                             static_cast<T*>(output), count, p, output_params);
                });
}

template <ElementwiseOp kOp, class T>
constexpr ElementwiseKernel kSumKernel = describe_elementwise<V, kOp, T, T, T>(V::kBytes, sum<kOp, T>);

constexpr ElementwiseKernel kKernels[] = {
    kSumKernel<ElementwiseOp::add_quantized, uint8_t>,
    kSumKernel<ElementwiseOp::subtract_quantized, uint8_t>,
    kSumKernel<ElementwiseOp::add_quantized, int8_t>,
    kSumKernel<ElementwiseOp::subtract_quantized, int8_t>,
};

}  // namespace

constinit const Table<ElementwiseKernel> kQuantizedSums = kKernels;

}  // namespace tandem::neon
