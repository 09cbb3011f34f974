#pragma once

// Nested loops over strided inputs, with as few levels as possible. Broadcasting, permuting and reducing are all this.

#include <array>
#include <cstdint>

#include "tandem/tensor.h"

namespace tandem {

/// Visits positions in row-major order. There is always at least one axis, and an extent is 1 only if it is alone.
struct Traversal {
  static constexpr int kInputs = 3;
  struct Axis {
    int32_t extent = 1;
    /// For each input, in elements. 0 repeats an element, and a negative one goes backward.
    std::array<int32_t, kInputs> stride{};
  };

  int rank = 1;
  /// Outermost first.
  std::array<Axis, kMaxRank> axes{};

  /// Adds an innermost axis, merging it into the last one where every input allows.
  void append(Axis axis);

  const Axis& innermost() const { return axes[rank - 1]; }
  int64_t positions() const;
  /// Where an input's element for the position of this index lies.
  int32_t offset(int64_t position, int input = 0) const;
};

/// The elements between neighbours on an axis of a dense tensor.
inline int32_t dense_stride(const Shape& shape, int axis) {
  return static_cast<int32_t>(shape.elements(axis + 1, shape.rank()));
}

}  // namespace tandem
