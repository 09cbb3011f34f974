#pragma once

// Computing with constants, on the host.

#include <vector>

#include "core/operation.h"
#include "graph/network.h"
#include "runtime/context.h"

namespace tandem {

/// The outputs of an operation whose inputs' values are all known, on the CPU or the reference, whichever has it.
/// The kernel's scratch must fit in what is left of `budget`.
Result<std::vector<Operand>> evaluate(ContextState& context, const Operation& operation, const Budget& budget,
                                      BackendKind preferred = BackendKind::cpu);

/// The tensor as a backend sees it: with its values, if it is a constant.
Result<Operand> operand_of(ContextState& context, const NetworkTensor& tensor);

/// A node's tensors, gathered so that an Operation can refer to them.
struct NodeOperands {
  std::vector<Operand> inputs;
  std::vector<TensorInfo> outputs;
};

Result<NodeOperands> operands_of(ContextState& context, const Network& network, const Node& node);

}  // namespace tandem
