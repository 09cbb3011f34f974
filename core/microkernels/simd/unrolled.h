#pragma once

#include "core/microkernels/simd/vectors.h"

namespace tandem {

/// Calls body.template operator()<i>() for each i below kCount, for where the index must be a constant from the start.
template <int kCount, int kIndex = 0, class Body>
TANDEM_INLINE void unrolled(const Body& body) {
  if constexpr (kIndex < kCount) {
    body.template operator()<kIndex>();
    unrolled<kCount, kIndex + 1>(body);
  }
}

/// Has a vector computed by this point, and what reads it after. Left alone, a compiler may start so much at once that
/// it runs out of registers, or put a load just before its use.
template <class Vector>
TANDEM_INLINE void settle([[maybe_unused]] Vector& vector) {
#ifdef __aarch64__
  asm volatile("" : "+w"(vector));
#endif
}

template <class Vector, int kCount>
TANDEM_INLINE void settle(Several<Vector, kCount>& vectors) {
  TANDEM_UNROLL
  for (Vector& vector : vectors.part) settle(vector);
}

}  // namespace tandem
