#include "graph/builder.h"

#include <algorithm>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/constants.h"
#include "runtime/request.h"

namespace tandem {
namespace {

Status replay(const Network& network, NetworkBuilder& builder) {
  std::vector<TensorIndex> rebuilt(network.tensors.size(), kAbsent);
  for (const TensorIndex input : network.inputs) {
    TANDEM_ASSIGN(rebuilt[input], builder.add_input(network.tensors[input].name, network.tensors[input].info));
  }
  for (const auto [current, next] : network.states) {
    TANDEM_ASSIGN(rebuilt[current], builder.add_state(network.tensors[current].name, network.tensors[current].info));
  }
  for (size_t i = 0; i < network.tensors.size(); ++i) {
    if (!network.tensors[i].is_constant()) continue;
    TANDEM_ASSIGN(rebuilt[i], builder.add_constant(network.tensors[i].name, network.tensors[i].stored));
  }
  for (const Node& node : network.nodes) {
    std::vector<TensorIndex> inputs = node.inputs;
    for (TensorIndex& input : inputs) input = input == kAbsent ? kAbsent : rebuilt[input];
    std::vector<TensorInfo> outputs(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = network.tensors[node.outputs[i]].info;
    const Result<TensorIndex> first = builder.add_node(node.origin, node.op, inputs, outputs);
    if (!first.ok()) return within(first.status(), describe(network, node));
    TensorIndex next = *first;
    for (const TensorIndex output : node.outputs) {
      builder.set_name(next, network.tensors[output].name);
      rebuilt[output] = next++;
    }
  }
  for (const TensorIndex output : network.outputs) TANDEM_TRY(builder.add_output(rebuilt[output]));
  for (const auto [current, next] : network.states) TANDEM_TRY(builder.update_state(rebuilt[current], rebuilt[next]));
  return {};
}

}  // namespace

TensorIndex NetworkBuilder::add_tensor(NetworkTensor tensor) {
  network_.tensors.push_back(std::move(tensor));
  return static_cast<TensorIndex>(network_.tensors.size() - 1);
}

Result<TensorIndex> NetworkBuilder::add_input(std::string_view name, TensorInfo info) {
  const size_t index = network_.inputs.size();
  if (index < resizing_.inputs.size()) info.shape = resizing_.inputs[index];
  if (resizing_.batch > 0 && info.shape.rank() > 0) info.shape[0] = resizing_.batch;
  if (Status status = validate(info); !status.ok()) return within(status, describe_tensor("input", index, name));
  return network_.inputs.emplace_back(add_tensor({std::string(name), std::move(info)}));
}

Result<TensorIndex> NetworkBuilder::add_constant(std::string_view name, const Operand& constant) {
  TANDEM_TRY(validate(constant.info));
  return add_tensor({std::string(name), constant.info, constant});
}

Result<TensorIndex> NetworkBuilder::add_node(int32_t origin, Op op, std::span<const TensorIndex> inputs,
                                             std::span<const TensorInfo> outputs) {
  std::vector<Operand> operands(inputs.size());
  bool all_constant = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == kAbsent) continue;
    if (!contains(inputs[i])) return invalid("input ", i, " is not a tensor of this graph");
    const NetworkTensor& tensor = network_.tensors[inputs[i]];
    operands[i].info = tensor.info;
    if (tensor.stored.info.type == tensor.info.type) operands[i].values = tensor.stored.values;
    all_constant = all_constant && (tensor.is_constant() || tensor.info.bytes() == 0);
  }
  std::vector<TensorInfo> resolved(output_count(op));
  TANDEM_TRY(infer_given(op, operands, outputs, resolved));

  Node node{.op = op, .inputs = {inputs.begin(), inputs.end()}, .origin = origin};
  const bool folds = all_constant && context_ != nullptr;
  if (std::holds_alternative<Concatenate>(op) && resolved[0].bytes() > 0) {
    std::erase_if(node.inputs, [this](TensorIndex input) { return network_.tensors[input].info.bytes() == 0; });
  } else if (!all_constant) {
    TANDEM_TRY(refuse_empty_inputs(op, operands, resolved));
  }
  for (TensorInfo& info : resolved) node.outputs.push_back(add_tensor({.info = std::move(info)}));
  const TensorIndex first = node.outputs[0];
  if (folds) {
    TANDEM_TRY(fold(node));
  } else {
    network_.nodes.push_back(std::move(node));
  }
  return first;
}

Shape NetworkBuilder::with_batch(Shape shape, TensorIndex tensor) const {
  const bool follows_batch = resizing_.batch > 0 && contains(tensor) && !network_.tensors[tensor].is_constant();
  if (follows_batch && shape.rank() > 0 && shape[0] == 1) shape[0] = resizing_.batch;
  return shape;
}

Status NetworkBuilder::fold(const Node& node) {
  // These two need no computing now: see NetworkTensor::stored.
  if (network_.tensors[node.inputs[0]].is_constant() &&
      (is_view(node.op) || std::holds_alternative<Dequantize>(node.op))) {
    const NetworkTensor& input = network_.tensors[node.inputs[0]];
    Operand& stored = network_.tensors[node.outputs[0]].stored = input.stored;
    if (stored.info.type == input.info.type && !is_view(node.op)) stored.info = input.info;
    return {};
  }
  TANDEM_ASSIGN(const NodeOperands operands, operands_of(*context_, network_, node));
  TANDEM_ASSIGN(const std::vector<Operand> results, evaluate(*context_, {&node.op, operands.inputs, operands.outputs}));
  for (size_t i = 0; i < results.size(); ++i) network_.tensors[node.outputs[i]].stored = results[i];
  return {};
}

Status NetworkBuilder::add_output(TensorIndex tensor) {
  if (!contains(tensor)) return invalid("output ", network_.outputs.size(), " is not a tensor of this graph");
  network_.outputs.push_back(tensor);
  return {};
}

Result<TensorIndex> NetworkBuilder::add_state(std::string_view name, TensorInfo info) {
  if (Status status = validate(info); !status.ok()) {
    return within(status, describe_tensor("state", std::ssize(network_.states), name));
  }
  const TensorIndex current = add_tensor({std::string(name), std::move(info)});
  network_.states.push_back({current, current});
  return current;
}

Status NetworkBuilder::update_state(TensorIndex current, TensorIndex next) {
  const auto state = std::ranges::find(network_.states, current, &State::current);
  if (state == network_.states.end() || !contains(next)) return invalid("the tensor is not a state of this graph");
  const NetworkTensor& tensor = network_.tensors[current];
  if (const TensorInfo& info = network_.tensors[next].info; info != tensor.info) {
    return invalid(describe_tensor("state", state - network_.states.begin(), tensor.name), " is ", tensor.info,
                   ", but its next value is ", info, info.quantization ? ", or has another scale" : "");
  }
  state->next = next;
  return {};
}

Result<Operand> NetworkBuilder::operand(TensorIndex tensor) const {
  return operand_of(*context_, network_.tensors[tensor]);
}

ModelSource source_of(Network network) {
  return [network = std::move(network)](NetworkBuilder& builder) { return replay(network, builder); };
}

}  // namespace tandem
