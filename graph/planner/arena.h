#pragma once

// Fitting tensors into one buffer, reusing the memory of those that are no longer needed.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tandem {

/// Memory that is in use from one step to another, inclusive.
struct Block {
  uint64_t bytes = 0;
  int32_t first_step = 0;
  int32_t last_step = 0;
};

struct ArenaLayout {
  /// One for each block.
  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
};

/// Blocks that share a step get disjoint memory, at multiples of `alignment`. Takes O(n log n).
ArenaLayout lay_out_arena(std::span<const Block> blocks, size_t alignment);

}  // namespace tandem
