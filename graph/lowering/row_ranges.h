#pragma once

// Which bytes a kernel touches when it computes only some of its rows.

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

/// The part of an output that the group writes.
ByteRange written_by(const Network& network, const FusedGroup& group, TensorIndex output);

struct Read {
  /// kAbsent for an input that needs no binding: a constant, a chained one, or none.
  TensorIndex tensor = kAbsent;
  /// At least what the group's window depends on.
  ByteRange bytes;
};

/// One for each of the kernel's Bindings::inputs.
std::vector<Read> reads_of(const Network& network, const FusedGroup& group);

}  // namespace tandem
