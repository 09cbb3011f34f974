#pragma once

// What the SVE and SVE2 kernels share: predicated loops that work at any vector length.

#include <arm_sve.h>

#include "core/microkernels/simd/lanes.h"

namespace tandem::neon {
namespace {

/// Calls body(predicate, index) for each vector of T in `count` elements.
template <class T, class Body>
TANDEM_INLINE void for_each_vector(size_t count, const Body& body) {
  for (uint64_t i = 0; i < count; i += svcntb() / sizeof(T)) {
    const uint64_t end = count;
    body(sizeof(T) == 1 ? svwhilelt_b8(i, end) : sizeof(T) == 2 ? svwhilelt_b16(i, end) : svwhilelt_b32(i, end), i);
  }
}

/// `x` is a vector of T, and the bounds must fit T.
template <class T, class Vector, class Bounds>
TANDEM_INLINE Vector clamp_lanes(svbool_t active, Vector x, const Bounds& bounds) {
  return svmin_x(active, svmax_x(active, x, static_cast<T>(bounds.min)), static_cast<T>(bounds.max));
}

template <BinaryKind kKind, class Vector>
TANDEM_INLINE Vector combine_lanes(svbool_t active, Vector a, Vector b) {
  if constexpr (kKind == BinaryKind::add) return svadd_x(active, a, b);
  if constexpr (kKind == BinaryKind::subtract) return svsub_x(active, a, b);
  return svmul_x(active, a, b);
}

}  // namespace
}  // namespace tandem::neon
