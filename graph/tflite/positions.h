#pragma once

// Slices that start where the model's inputs say. Their sizes are fixed, so they are gathers.

#include <optional>

#include "graph/tflite/mapping.h"

namespace tandem::tflite {

/// Nothing, if it is only known at run time.
using Position = std::optional<int32_t>;
using Positions = std::vector<Position>;

/// Of an input that may be joined from constants and other values, as `x[:, i]` is converted.
Result<Positions> positions_of(const Mapper& mapper, size_t index);

/// `count` neighbours on an axis, from the position in one entry of the operator's input 1.
struct Run {
  int32_t axis, entry, count;
  /// Whether a negative position counts from the end.
  bool counts_back = false;
};

/// A run that leaves the axis is an error, which the Gather reports.
Result<TensorIndex> pick_run(const Mapper& mapper, TensorIndex tensor, const Run& run);

}  // namespace tandem::tflite
