#include "graph/passes/editing.h"

#include "core/errors.h"

namespace tandem {

std::vector<NodeIndex> find_writers(const Network& network) {
  std::vector<NodeIndex> writers(network.tensors.size(), kAbsent);
  for (NodeIndex node = 0; node < std::ssize(network.nodes); ++node) {
    for (const TensorIndex output : network.nodes[node].outputs) writers[output] = node;
  }
  return writers;
}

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

Activation* activation_in(Op& op) {
  if (std::holds_alternative<Lstm>(op)) return nullptr;
  const auto find = [](auto& attributes) -> Activation* {
    if constexpr (requires { attributes.activation; }) return &attributes.activation;
    return nullptr;
  };
  return std::visit(find, op);
}

bool is_convolution(const Op& op) {
  return std::holds_alternative<Conv2D>(op) || std::holds_alternative<DepthwiseConv2D>(op) ||
         std::holds_alternative<Conv3D>(op) || std::holds_alternative<FullyConnected>(op);
}

Convolution geometry_of(const Network& network, const Node& node) {
  const Operand inputs[] = {network.tensors[node.inputs[0]].info, network.tensors[node.inputs[kFilterInput]].info};
  return convolution_of({&node.op, inputs});
}

}  // namespace tandem
