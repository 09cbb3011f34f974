// Quantized Binary is the one elementwise operator that arithmetic limits, rather than memory.

#include "core/microkernels/elementwise_template.h"
#include "x86/avx512_vectors.h"
#include "x86/operator_tables.h"

namespace tandem::x86 {
namespace {

using V = Avx512Vectors;

double value_of(Multiplier multiplier) {
  return multiplier.mantissa * __builtin_bit_cast(double, uint64_t(1023 - 31 + multiplier.exponent) << 52);
}

/// The exact 8-bit sum rounds several times, but stays very close to a linear function of its inputs. Evaluating that
/// takes a third of the work, and settles a whole block unless one of its results is almost halfway between two steps.
template <ElementwiseOp kOp, class T>
void estimate_sums(const void* first, const void* second, void* output, size_t count,
                   const ElementwiseParams& parameters) {
  const ElementwiseParams p = parameters;
  const double to_steps = value_of(p.requantization.multiplier);
  const double b_unit = (kOp == ElementwiseOp::add_quantized ? 1 : -1) * (1 << sum_left_shift(1));
  const auto a_factor = static_cast<float>(to_steps * p.a_factor);
  const auto b_factor = static_cast<float>(to_steps * b_unit * value_of(p.b_multiplier));
  // The exact sequence strays by under two units of its sum, and float32 by four roundings of the largest result.
  const float doubt =
      static_cast<float>(2 * to_steps) + 255 * 0x1p-22F * (__builtin_fabsf(a_factor) + __builtin_fabsf(b_factor));
  // Scales in a simple ratio make ties everywhere, so after a miss a few blocks are not estimated.
  constexpr int kPause = 4;

  const auto* const a = static_cast<const T*>(first);
  const auto* const b = static_cast<const T*>(second);
  int paused = 0;
  for (size_t i = 0; i < count; i += V::kBytes) {
    T* const out = static_cast<T*>(output) + i;
    if (paused == 0) {
      prefetch_ahead<V, V::kBytes>(a + i);
      prefetch_ahead<V, V::kBytes>(b + i);
      auto steps = load_wide<V, 4>(a + i, p.requantization.input_zero_point);
      const auto others = load_wide<V, 4>(b + i, p.b_zero_point);
      V::F32 furthest{};
      TANDEM_UNROLL
      for (int part = 0; part < 4; ++part) {
        const V::F32 sum = V::multiply_add(V::to_float(steps.part[part]) * a_factor, V::to_float(others.part[part]),
                                           V::splat(b_factor));
        steps.part[part] = V::as<V::I32>(_mm512_cvt_roundps_epi32(sum, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
        furthest = V::max(furthest, V::F32(_mm512_abs_ps(sum - V::to_float(steps.part[part]))));
      }
      if (_mm512_cmpnlt_ps_mask(furthest, V::splat(0.5F - doubt)) == 0) {
        store_quantized<V>(out, steps, p.requantization.output_zero_point, p.requantization.range);
        continue;
      }
      paused = kPause;
    }
    --paused;
    apply_block<V>(OpTag<kOp>{}, a + i, b + i, out, p);
  }
}

template <ElementwiseOp kOp, class T>
constexpr ElementwiseKernel kSumKernel = describe_elementwise<V, kOp, T, T, T>(V::kBytes, estimate_sums<kOp, T>);

constexpr ElementwiseKernel kKernels[] = {
    kSumKernel<ElementwiseOp::add_quantized, uint8_t>,
    kSumKernel<ElementwiseOp::subtract_quantized, uint8_t>,
    elementwise_kernel<V, ElementwiseOp::multiply_quantized, uint8_t>(),
    kSumKernel<ElementwiseOp::add_quantized, int8_t>,
    kSumKernel<ElementwiseOp::subtract_quantized, int8_t>,
    elementwise_kernel<V, ElementwiseOp::multiply_quantized, int8_t>(),
    TANDEM_BINARY_KERNELS(elementwise_kernel, V, _quantized, int16_t),
};

}  // namespace

constinit const Table<ElementwiseKernel> kAvx512Elementwise = kKernels;

}  // namespace tandem::x86
