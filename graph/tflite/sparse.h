#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tandem/tensor.h"

namespace tandem::tflite {

/// The schema's SparsityEntry, apart from any file.
struct SparseLayout {
  struct Level {
    bool is_compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments, indices;
  };
  std::vector<int32_t> traversal_order, block_map;
  std::vector<Level> levels;
};

/// The dense constant that `stored` and its untrusted description stand for. What is left out is zero bytes.
Result<Operand> densify(const TensorInfo& info, const SparseLayout& layout, std::span<const std::byte> stored);

}  // namespace tandem::tflite
