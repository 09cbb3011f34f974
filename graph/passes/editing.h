#pragma once

// What passes share.

#include <vector>

#include "core/ops/convolution.h"
#include "graph/constants.h"
#include "graph/network.h"

namespace tandem {

/// For each tensor, the node that writes it, or kAbsent.
std::vector<NodeIndex> find_writers(const Network& network);

/// A tensor like `original`, whose name it takes, with another description and, if it is a constant, other values.
TensorIndex add_variant(Network& network, TensorIndex original, const Operand& operand);

/// The result of an operator of one constant input. What `output` leaves open is inferred.
Result<Operand> apply(ContextState& context, const Op& op, const Operand& input, TensorInfo output = {});

/// Null if the operator has none.
Activation* activation_in(Op& op);

bool is_convolution(const Op& op);
/// For a node that is one. It needs no values.
Convolution geometry_of(const Network& network, const Node& node);

}  // namespace tandem
