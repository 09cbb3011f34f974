#pragma once

#include <cstdint>

#include "tandem/tensor.h"

namespace tandem {

/// What a model may ask for. One that asks for more is refused before that memory is allocated.
struct Limits {
  /// For any one tensor. These two cannot be raised past kMaxRank and kMaxTensorBytes.
  int64_t rank = kMaxRank;
  int64_t tensor_bytes = int64_t{1} << 30;
  /// Counting those that are folded, and each of the several that one operator of a file may become.
  int64_t nodes = 100'000;
  /// For the model and one runner, on the host and the GPU together: constants, packed weights, inputs and outputs,
  /// activations and scratch.
  int64_t memory_bytes = int64_t{2} << 30;
};

}  // namespace tandem
