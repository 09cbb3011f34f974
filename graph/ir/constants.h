#pragma once

// Computing with constants, on the host.

#include <vector>

#include "core/operation.h"
#include "graph/ir/network.h"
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

/// Whether constant filters come with their values. Those that are skipped still count as constants, but must not be
/// read. Selecting a kernel never reads them, nor does planning one on a backend that packs_filters().
enum class Filters : uint8_t { skip, read };

Result<NodeOperands> operands_of(ContextState& context, const Network& network, const Node& node,
                                 Filters filters = Filters::read);

}  // namespace tandem
