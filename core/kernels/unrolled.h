#pragma once

#include "core/kernels/vectors.h"

namespace tandem {

/// Calls body.template operator()<i>() for each i below kCount, for where the index must be a constant from the start.
template <int kCount, int kIndex = 0, class Body>
TANDEM_INLINE void unrolled(const Body& body) {
  if constexpr (kIndex < kCount) {
    body.template operator()<kIndex>();
    unrolled<kCount, kIndex + 1>(body);
  }
}

}  // namespace tandem
