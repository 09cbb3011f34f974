#pragma once

// The steps from a caller's request to a kernel that are the same for a single operator and for a graph's node.

#include <span>

#include "core/backend.h"

namespace tandem {

/// infer_outputs(), where `given` holds the types and quantization that the caller chose for the leading outputs.
Status infer_given(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                   std::span<TensorInfo> outputs);

/// Fails if an input is empty but an output is not, which no kernel is written for.
Status refuse_empty_inputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> outputs);

/// infer_given() and then refuse_empty_inputs(). `outputs` has output_count(op) entries.
Status resolve_outputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                       std::span<TensorInfo> outputs);

/// False for a view, and where there are no values to compute.
bool needs_kernel(const Op& op, std::span<const TensorInfo> outputs);

}  // namespace tandem
