#include "graph/passes/editing.h"

#include "core/errors.h"

namespace tandem {

TensorIndex add_variant(Network& network, TensorIndex original, const Operand& operand) {
  NetworkTensor tensor{network.tensors[original].name, operand.info, operand.values ? operand : Operand()};
  network.tensors.push_back(std::move(tensor));
  return static_cast<TensorIndex>(network.tensors.size() - 1);
}

Result<Operand> apply(ContextState& context, const Op& op, const Operand& input, TensorInfo output) {
  TANDEM_TRY(infer_outputs(op, {&input, 1}, {&output, 1}));
  TANDEM_ASSIGN(const std::vector<Operand> results, evaluate(context, {&op, {&input, 1}, {&output, 1}}, Budget()));
  return results[0];
}

}  // namespace tandem
