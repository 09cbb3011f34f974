#pragma once

// Which bytes a kernel reads and writes when it computes only some of its output rows. When the CPU and the GPU share a
// layer, the planner transfers only those bytes.

#include <cstddef>
#include <vector>

#include "graph/lowering/groups.h"

namespace tandem {

struct ByteRange {
  size_t begin = 0;
  size_t end = 0;
};

/// The output_rows() of the group's last node, or 1 if those do not divide its outputs evenly.
int64_t rows_of(const Network& network, const FusedGroup& group);

/// The bytes of an output that the group writes: all of them, unless it computes only some rows.
ByteRange written_by(const Network& network, const FusedGroup& group, TensorIndex output);

struct Read {
  /// kAbsent if nothing is bound for this input: it is a constant, is left out, or comes from within the group.
  TensorIndex tensor = kAbsent;
  /// Covers all that the group's rows depend on, and may cover more.
  ByteRange bytes;
};

/// One for each of the kernel's Bindings::inputs.
std::vector<Read> reads_of(const Network& network, const FusedGroup& group);

}  // namespace tandem
