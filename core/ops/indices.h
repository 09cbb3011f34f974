#pragma once

// Checking the indices of Gather and Scatter. A negative index does not count from the end: it is outside its axis.

#include <optional>

#include "core/ops/schema.h"

namespace tandem {

/// An index that is outside its axis.
struct StrayIndex {
  int64_t index = 0;
  int32_t axis = 0;
  int32_t extent = 0;
};

/// The axes that indices point into: neighbours, from `first` on. Each pick has one index for each of them.
struct IndexedAxes {
  int32_t first = 0;
  /// Its rank may be 0.
  Shape extents;

  /// Which of extents.elements() one pick's indices name, or -1 if one is outside its axis.
  template <class Index>
  int32_t place_of(const Index* indices) const {
    int32_t place = 0;
    for (const int32_t extent : extents) {
      if (*indices < 0 || *indices >= extent) return -1;
      place = place * extent + static_cast<int32_t>(*indices++);
    }
    return place;
  }

  /// The first in `count` indices of int32 or int64, which are whole picks.
  std::optional<StrayIndex> find_stray(DataType type, const void* indices, int64_t count) const;
  /// Refuses constant indices that would fail every run.
  Status check_if_constant(const Operand& indices) const;
};

/// An invalid_argument if there is one.
Status status_of(const std::optional<StrayIndex>& stray);

}  // namespace tandem
