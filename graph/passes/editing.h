#pragma once

// What passes share.

#include "graph/ir/constants.h"
#include "graph/ir/network.h"

namespace tandem {

/// A tensor like `original`, whose name it takes, with another description and, if it is a constant, other values.
TensorIndex add_variant(Network& network, TensorIndex original, const Operand& operand);

/// The result of an operator of one constant input. What `output` leaves open is inferred.
Result<Operand> apply(ContextState& context, const Op& op, const Operand& input, TensorInfo output = {});

/// Null if the operator has none.
Activation* activation_in(Op& op);

}  // namespace tandem
