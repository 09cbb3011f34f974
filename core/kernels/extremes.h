#pragma once

// Choosing among values, where NaN loses to any number: see docs/arithmetic.md. V::max and V::min are for clamping, and
// keep NaN instead.

#include <type_traits>
#include <utility>

#include "core/kernels/vectors.h"

namespace tandem {

/// Whether `a` is strictly the better choice, for scalars or lanes of any type.
template <class V, bool kLargest, class Value>
TANDEM_INLINE auto outranks(Value a, Value b) {
  const auto by_order = kLargest ? a > b : a < b;
  if constexpr (std::is_same_v<Value, typename V::F32>) {
    return by_order | ((a == a) & (b != b));  // NOLINT(misc-redundant-expression): only NaN differs from itself.
  } else if constexpr (std::is_same_v<Value, float>) {
    return by_order || (!__builtin_isnan(a) && __builtin_isnan(b));
  } else {
    return by_order;
  }
}

/// The better of the two, which is NaN only if both are. An instruction set may offer max_number and min_number.
template <class V, bool kLargest, class Value>
TANDEM_INLINE Value extreme_of(Value a, Value b) {
  if constexpr (!std::is_same_v<Value, typename V::F32> && !std::is_same_v<Value, float>) {
    return kLargest ? V::max(a, b) : V::min(a, b);
  } else if constexpr (requires { V::max_number(a, b); }) {
    return kLargest ? V::max_number(a, b) : V::min_number(a, b);
  } else {
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    return a != a ? b : (kLargest ? b > a : b < a) ? b : a;
  }
}

template <class V, class Value>
TANDEM_INLINE Value larger(Value a, Value b) {
  return extreme_of<V, true>(a, b);
}
template <class V, class Value>
TANDEM_INLINE Value smaller(Value a, Value b) {
  return extreme_of<V, false>(a, b);
}

template <class V, int kDistance, class Vector, int... kLane>
TANDEM_INLINE Vector exchange_lanes(Vector value, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(value, value, (kLane ^ kDistance)...);
}

/// The best of a vector of floats.
template <class V, bool kLargest, int kDistance = V::kLanes / 2>
TANDEM_INLINE float extreme_lane(typename V::F32 value) {
  value =
      extreme_of<V, kLargest>(value, exchange_lanes<V, kDistance>(value, std::make_integer_sequence<int, V::kLanes>()));
  if constexpr (kDistance > 1) return extreme_lane<V, kLargest, kDistance / 2>(value);
  return value[0];
}

}  // namespace tandem
