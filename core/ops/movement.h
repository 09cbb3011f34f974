#pragma once

// Reshape and Permute, which move elements of any type unchanged. A quantization given for the output only relabels
// them. Reshape's rows are line_count() of the output; Permute's are the outermost axis of permutation_of().

#include "core/ops/signature.h"
#include "core/ops/traversal.h"

namespace tandem {

inline Signature signature_of(const Reshape& /*op*/) { return {.name = "RESHAPE", .view = true}; }
inline Signature signature_of(const Permute& /*op*/) { return {"TRANSPOSE"}; }

Status infer(const Reshape& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Permute& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Over the output, with the input's strides. Unless there is only one element, exactly one axis has a stride of 1.
Traversal permutation_of(const Operation& operation);
inline int64_t rows_of(const Permute& /*op*/, const Operation& operation) {
  return permutation_of(operation).axes[0].extent;
}

}  // namespace tandem
