#pragma once

// The BilinearKernels of functions.h, for any vector layer V. They interpolate horizontally and then vertically, in
// 32-bit lanes.

#include "core/microkernels/convert_template.h"

namespace tandem {

/// Interpolates one vector between `low` and `high` as blend() in core/ops/resize.h does, then shifts it right by
/// kShift with rounding.
template <class V, int kShift>
TANDEM_INLINE auto interpolate_lanes(const int32_t* low, const int32_t* high, const ResizeTap& tap) {
  // With one product instead of two, the terms may wrap on the way to a sum that fits.
  const auto p = V::template read<typename V::U32>(low);
  const auto q = V::template read<typename V::U32>(high);
  const auto sum = (p << kResizeWeightBits) + (q - p) * static_cast<uint32_t>(tap.weight) + (1U << kShift >> 1);
  return V::template as<typename V::I32>(sum) >> kShift;
}

template <class V, int kShift>
TANDEM_INLINE auto interpolate_lanes(const float* low, const float* high, const ResizeTap& tap) {
  return V::multiply_add(V::load(low) * (1 - tap.fraction), V::load(high), V::splat(tap.fraction));
}

template <class V, class Lane, int kShift>
void interpolate_across(const void* input, const ResizeTap* taps, size_t width, size_t channels, void* line) {
  const auto* pixels = static_cast<const Lane*>(input);
  auto* to = static_cast<Lane*>(line);
  for (size_t x = 0; x < width; ++x, to += channels) {
    const ResizeTap tap = taps[x];
    // A pixel's last vector runs on into the next one, which is written later.
    for (size_t c = 0; c < channels; c += V::kLanes) {
      V::store(to + c,
               interpolate_lanes<V, kShift>(pixels + tap.low * channels + c, pixels + tap.high * channels + c, tap));
    }
  }
}

template <class V, class T>
void interpolate_down(const void* upper, const void* lower, const ResizeTap& tap, void* output, size_t count) {
  store_each<V>(static_cast<T*>(output), count, [=](size_t i) TANDEM_INLINE_LAMBDA {
    return interpolate_lanes<V, 2 * kResizeWeightBits - resize_dropped_bits(sizeof(T))>(
        static_cast<const WideScalar<T>*>(upper) + i, static_cast<const WideScalar<T>*>(lower) + i, tap);
  });
}

template <class V, class T>
consteval BilinearKernel bilinear_kernel() {
  return {typed_kernel_info<V, T>("bilinear"),
          kTypeOf<T>,
          interpolate_across < V,
          WideScalar<T>,
          kIsReal<T> ? 0 : resize_dropped_bits(sizeof(T)) >
          , interpolate_down<V, T>, kLaneConverter<V>};
}

template <class V>
constexpr BilinearKernel kBilinearKernels[] = {bilinear_kernel<V, float>(), bilinear_kernel<V, Half>(),
                                               bilinear_kernel<V, uint8_t>(), bilinear_kernel<V, int8_t>(),
                                               bilinear_kernel<V, int16_t>()};

}  // namespace tandem
