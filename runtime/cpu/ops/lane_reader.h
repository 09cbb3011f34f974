#pragma once

#include "core/microkernels/functions.h"

namespace tandem {

/// Gives parts of a tensor as the lanes that the kernels of core/microkernels/functions.h read.
class LaneReader {
 public:
  LaneReader(const LaneConverter& converter, const TensorInfo& info)
      : converter_(converter),
        type_(info.type),
        size_(size_of(info.type)),
        elements_(static_cast<size_t>(info.shape.elements())) {}

  /// The elements where they lie, if they are lanes already and there is room to read past them, or else in `stage`.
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
