#pragma once

// Concatenations that cost a device no launch, because its kernels write their inputs in place.

#include <cstddef>
#include <span>
#include <vector>

#include "graph/planner/zero_copy.h"

namespace tandem {

/// Where a storage lies within a concatenation's output.
struct ConcatSlot {
  TensorIndex whole = kAbsent;
  size_t offset = 0;
  /// As in a Binding.
  size_t pixel_pitch = 0;
};

/// One entry for each storage. Marks the groups that are left with nothing to do.
std::vector<ConcatSlot> concat_in_place(const Network& network, std::span<FusedGroup> groups, const Flow& flow,
                                        const ZeroCopyPlan& sharing);

}  // namespace tandem
