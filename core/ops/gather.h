#pragma once

// Gather, of elements of any type. A quantization given for the output only relabels them. Its rows are
// line_count() of the output. An index outside its axis picks real zeros, which are the output's zero point, and then
// fails PlannedKernel::check_indices().

#include "core/ops/indices.h"
#include "core/ops/schema.h"

namespace tandem {

/// Any Gather as values [batches,outer,choices...,inner], indices [batches,picks,k] -> [batches,outer,picks,inner].
struct Gathering {
  int32_t batches = 1, outer = 1, picks = 1, inner = 1;
  /// The k axes of the choices.
  IndexedAxes indexed;
};

inline OpSchema schema_of(const Gather& op) { return {op.coordinates ? "GATHER_ND" : "GATHER", 2}; }
Status infer(const Gather& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

Gathering gathering_of(const Operation& operation);

}  // namespace tandem
