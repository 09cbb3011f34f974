#pragma once

// Expands TensorFlow Lite's sparse constants. No kernel reads a sparse tensor, so they are made dense at load.

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/tensor.h"

namespace tandem::tflite {

/// The fields of the schema's SparsityEntry, in a form that the delegate can fill in too.
struct SparseLayout {
  struct Level {
    bool is_compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments, indices;
  };
  std::vector<int32_t> traversal_order, block_map;
  std::vector<Level> levels;
};

/// Expands `stored` to a dense constant, in which missing elements are zero bytes. The layout is not trusted.
Result<Operand> densify(const TensorInfo& info, const SparseLayout& layout, std::span<const std::byte> stored);

}  // namespace tandem::tflite
