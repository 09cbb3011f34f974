#pragma once

// The steps from a caller's request to a kernel that are the same for a single operator and for a graph's node.

#include <span>

#include "core/backend.h"

namespace tandem {

/// infer_outputs(), starting from what the caller gave for the leading outputs.
Status infer_given(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                   std::span<TensorInfo> outputs);

/// Kernels do not expect an empty input unless the output is empty too.
Status refuse_empty_inputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> outputs);

/// Fills `outputs`, of output_count(op) entries, starting from the leading ones that the caller gave.
Status resolve_outputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                       std::span<TensorInfo> outputs);

/// False for a view, and where there are no values to compute.
bool needs_kernel(const Op& op, std::span<const TensorInfo> outputs);

}  // namespace tandem
