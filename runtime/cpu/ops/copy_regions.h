#pragma once

// Slice, Pad and Concatenate as strided copies: boxes that together cover the output once.

#include <vector>

#include "core/microkernels/functions.h"
#include "core/ops/traversal.h"

namespace tandem {

/// Everything is in bytes.
struct CopyRegion {
  static constexpr int kFill = -1;
  /// Which input it copies, or kFill.
  int source = 0;
  int32_t from = 0, to = 0;
  /// Where each run starts, with the source's strides and then the output's.
  Traversal runs;
  int32_t run = 0;
};

std::vector<CopyRegion> copy_regions_of(const Operation& operation);

/// Writes the part of a box that lies in these bytes of the output. For a fill, `source` is the pattern.
void write_region(const CopyKernel& kernel, const CopyRegion& region, const std::byte* source, std::byte* output,
                  int32_t begin, int32_t end);

}  // namespace tandem
