#pragma once

// Maximum and minimum for operators that choose among values, where NaN loses to any number: see
// docs/internals/arithmetic.md. V::max and V::min are for clamping, and propagate NaN instead. kLargest selects the
// maximum, and "better" below means larger or smaller accordingly.

#include <type_traits>
#include <utility>

#include "core/microkernels/simd/vectors.h"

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

/// Whether the instruction set has max_number and min_number, which prefer a number to NaN in either place.
template <class V>
inline constexpr bool kPrefersNumbers = requires(typename V::F32 value) { V::max_number(value, value); };

/// The better of the two, where `best` is not NaN. This is one instruction on x86 too, so loops start from an infinity
/// and use it, and find out in another way whether they met nothing but NaN.
template <class V, bool kLargest, class Value>
TANDEM_INLINE Value improved(Value best, Value x) {
  if constexpr (!std::is_same_v<Value, typename V::F32>) {
    return kLargest ? V::max(best, x) : V::min(best, x);
  } else if constexpr (kPrefersNumbers<V>) {
    return kLargest ? V::max_number(best, x) : V::min_number(best, x);
  } else {
    return (kLargest ? x > best : x < best) ? x : best;
  }
}

/// The better of the two, which is NaN only if both are.
template <class V, bool kLargest, class Value>
TANDEM_INLINE Value extreme_of(Value a, Value b) {
  if constexpr (std::is_same_v<Value, float> || (std::is_same_v<Value, typename V::F32> && !kPrefersNumbers<V>)) {
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    return a != a ? b : improved<V, kLargest>(a, b);
  } else {
    return improved<V, kLargest>(a, b);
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

/// The largest of each lane over some vectors of floats.
template <class V>
class RunningMaximum {
  using F32 = typename V::F32;
  using I32 = typename V::I32;

 public:
  TANDEM_INLINE void add(F32 x) {
    best_ = improved<V, true>(best_, x);
    if constexpr (!kPrefersNumbers<V>) shared_bits_ &= V::template as<I32>(x);
  }
  TANDEM_INLINE F32 value() const {
    if constexpr (kPrefersNumbers<V>) return best_;
    const F32 shared = V::template as<F32>(shared_bits_);
    return shared != shared ? shared : best_;  // NOLINT(misc-redundant-expression): only NaN differs from itself.
  }
  TANDEM_INLINE void set_lane(int lane, float x) {
    best_[lane] = x;
    if constexpr (!kPrefersNumbers<V>) shared_bits_[lane] = __builtin_bit_cast(int32_t, x);
  }

 private:
  F32 best_ = V::splat(kPrefersNumbers<V> ? __builtin_nanf("") : -__builtin_inff());
  /// The bits that all values have. They spell NaN only if every value is one.
  I32 shared_bits_ = V::splat(-1);
};

/// The best of a vector of floats.
template <class V, bool kLargest, int kDistance = V::kLanes / 2>
TANDEM_INLINE float extreme_lane(typename V::F32 value) {
  value =
      extreme_of<V, kLargest>(value, exchange_lanes<V, kDistance>(value, std::make_integer_sequence<int, V::kLanes>()));
  if constexpr (kDistance > 1) return extreme_lane<V, kLargest, kDistance / 2>(value);
  return value[0];
}

}  // namespace tandem
