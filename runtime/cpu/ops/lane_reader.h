#pragma once

// Reads parts of a tensor as the arrays of lanes that the micro-kernels of core/microkernels/functions.h take.

#include "core/microkernels/functions.h"

namespace tandem {

/// Converts only when it must.
class LaneReader {
 public:
  LaneReader(const LaneConverter& converter, const TensorInfo& info)
      : converter_(converter),
        type_(info.type),
        size_(size_of(info.type)),
        elements_(static_cast<size_t>(info.shape.elements())) {}

  /// Elements [first, first + count) as lanes. The result points into the tensor if its type needs no widening and
  /// kLaneBlock more elements follow. Otherwise they are converted into `buffer`.
  const void* read(const std::byte* tensor, size_t first, size_t count, void* buffer) const {
    if (size_ == converter_.lane_bytes && first + count + kLaneBlock <= elements_) return tensor + first * size_;
    converter_.widen(type_, tensor + first * size_, buffer, count);
    return buffer;
  }

 private:
  LaneConverter converter_;
  DataType type_;
  size_t size_, elements_;
};

}  // namespace tandem
