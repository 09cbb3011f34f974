#pragma once

// A half-open range of anything but a tensor's rows, for which core/backend.h has RowRange.

#include <cstdint>

namespace tandem {

/// Indices [begin, end) of pixels, elements, tiles or the like. The variable's name says which.
struct IndexRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const IndexRange&) const = default;
};

}  // namespace tandem
