#pragma once

// Concatenation without a kernel. On a GPU, the kernels that produce a concatenation's inputs can write them straight
// into its output, which saves a launch and a copy.

#include <cstddef>
#include <span>
#include <vector>

#include "graph/planner/zero_copy.h"

namespace tandem {

/// Where one input lies within a concatenation's output.
struct ConcatSlot {
  /// The concatenation's output, or kAbsent if the storage has memory of its own.
  TensorIndex whole = kAbsent;
  size_t offset = 0;
  /// For a concatenation of channels: the bytes from one pixel to the next. 0 if the input stays contiguous.
  size_t pixel_pitch = 0;
};

/// Returns one entry for each storage, and sets `in_place` on each concatenation that is left with nothing to do.
std::vector<ConcatSlot> concat_in_place(const Network& network, std::span<FusedGroup> groups, const Flow& flow,
                                        const ZeroCopyPlan& zero_copy);

}  // namespace tandem
