#pragma once

// The MinMaxKernel, for any vector layer V. It keeps four running bounds, so that no comparison waits for the last.

#include "core/microkernels/min_max.h"
#include "core/microkernels/simd/extremes.h"
#include "core/microkernels/simd/lanes.h"

namespace tandem {

template <class V>
void find_min_max(const float* values, size_t count, float* bounds) {
  using F32 = typename V::F32;
  const F32 infinity = V::splat(__builtin_inff());
  F32 low[4] = {infinity, infinity, infinity, infinity};
  F32 high[4] = {-infinity, -infinity, -infinity, -infinity};
  const auto include = [&](int chain, F32 x) TANDEM_INLINE_LAMBDA {
    low[chain] = improved<V, false>(low[chain], x);
    high[chain] = improved<V, true>(high[chain], x);
  };
  size_t i = 0;
  for (; i + 4 * V::kLanes <= count; i += 4 * V::kLanes) {
    TANDEM_UNROLL
    for (int chain = 0; chain < 4; ++chain) include(chain, V::load(values + i + chain * V::kLanes));
  }
  Overhang<V, float, V::kLanes> source(values + count);
  for (; i < count; i += V::kLanes) include(0, load_masked(source, values + i, count - i, values[0]));
  bounds[0] = -V::max_lanes(-V::min(V::min(low[0], low[1]), V::min(low[2], low[3])));
  bounds[1] = V::max_lanes(V::max(V::max(high[0], high[1]), V::max(high[2], high[3])));
  if (bounds[0] > bounds[1]) bounds[0] = bounds[1] = __builtin_nanf("");
}

template <class V>
constexpr MinMaxKernel kMinMaxKernels[] = {{kernel_info<V>("min_max_f32"), find_min_max<V>}};

}  // namespace tandem
