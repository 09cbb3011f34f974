#pragma once

// The loops that FunctionKernels are built from: each applies a lambda to every vector of one or two arrays.

#include "core/microkernels/convert_template.h"

namespace tandem {

/// A vector of doubles with as many lanes as V::F32.
template <class V>
using Doubles = typename VectorOf<double, 2 * V::kBytes>::Type;

/// Calls function(x) or function(x, y) on each vector of T, and stores what it gives.
template <class V, class T>
TANDEM_INLINE void each_vector(const void* a, const void* b, void* output, size_t count, const auto& function) {
  for (size_t i = 0; i < count; i += V::kBytes / sizeof(T)) {
    const auto x = V::load(static_cast<const T*>(a) + i);
    if constexpr (requires { function(x); }) {
      V::store(static_cast<T*>(output) + i, function(x));
    } else {
      V::store(static_cast<T*>(output) + i, function(x, V::load(static_cast<const T*>(b) + i)));
    }
  }
}

// One case of a switch over kinds. It passes the expression, as a lambda of x or of x and y, to a callable named `each`
// that must be in scope.
#define TANDEM_CASE_OF_X(kind, expression) \
  case kind: return each([=](auto x) TANDEM_INLINE_LAMBDA { return expression; })
#define TANDEM_CASE_OF_XY(kind, expression) \
  case kind: return each([=](auto x, auto y) TANDEM_INLINE_LAMBDA { return expression; })

/// Gives 1 for true. Where both inputs are bool, and and or are their minimum and maximum.
template <class V, class T>
[[gnu::noinline]] void compare_lanes(BinaryKind kind, const void* a, const void* b, void* output, size_t count) {
  const auto each = [&](const auto& function)
                        TANDEM_INLINE_LAMBDA { each_vector<V, T>(a, b, output, count, function); };
  using enum BinaryKind;
  switch (kind) {
    TANDEM_CASE_OF_XY(equal, -(x == y));
    TANDEM_CASE_OF_XY(not_equal, -(x != y));
    TANDEM_CASE_OF_XY(less, -(x < y));
    TANDEM_CASE_OF_XY(less_equal, -(x <= y));
    TANDEM_CASE_OF_XY(greater, -(x > y));
    TANDEM_CASE_OF_XY(greater_equal, -(x >= y));
    TANDEM_CASE_OF_XY(logical_and, V::min(x, y));
    TANDEM_CASE_OF_XY(logical_or, V::max(x, y));
    default: return;
  }
}

/// An `each` that clamps its results.
template <class V, class T>
struct EachClamped {
  const void *a, *b;
  void* output;
  size_t count;
  T min, max;

  using Vector = typename V::template Of<T>;
  TANDEM_INLINE void operator()(const auto& function) const {
    const Vector low = V::splat(min);
    const Vector high = V::splat(max);
    if constexpr (requires { function(low); }) {
      each_vector<V, T>(a, b, output, count,
                        [=](Vector x) TANDEM_INLINE_LAMBDA { return V::clamp(function(x), low, high); });
    } else {
      each_vector<V, T>(a, b, output, count,
                        [=](Vector x, Vector y) TANDEM_INLINE_LAMBDA { return V::clamp(function(x, y), low, high); });
    }
  }
};

}  // namespace tandem
