#pragma once

// Helpers with which passes add tensors and compute new constants.

#include "graph/ir/constants.h"
#include "graph/ir/network.h"

namespace tandem {

/// Adds a tensor that has the name of `original` and the description of `operand`. It is a constant if that has values.
TensorIndex add_variant(Network& network, TensorIndex original, const Operand& operand);

/// Computes an operator on one constant input. `output` may give the result's type and quantization.
Result<Operand> apply(ContextState& context, const Op& op, const Operand& input, TensorInfo output = {});

}  // namespace tandem
