#include "graph/ir/builder.h"

#include <algorithm>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/ir/constants.h"
#include "graph/ir/footprint.h"
#include "graph/ir/work.h"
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
    builder.note_stored_bytes(network.tensors[i].stored.info.bytes());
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

Result<TensorIndex> NetworkBuilder::add_tensor(NetworkTensor tensor) {
  TANDEM_TRY(validate(tensor.info));
  TANDEM_TRY(network_.budget.add_tensor(tensor.info));
  writers_.resize(network_.tensors.size() + 1, kAbsent);
  network_.tensors.push_back(std::move(tensor));
  return static_cast<TensorIndex>(network_.tensors.size() - 1);
}

Result<TensorIndex> NetworkBuilder::add_input(std::string_view name, TensorInfo info) {
  const size_t index = network_.inputs.size();
  if (index < resizing_.inputs.size()) info.shape = resizing_.inputs[index];
  if (resizing_.batch > 0 && info.shape.rank() > 0) info.shape[0] = resizing_.batch;
  const Result<TensorIndex> input = add_tensor({std::string(name), std::move(info)});
  if (!input.ok()) return within(input.status(), describe_tensor("input", index, name));
  return network_.inputs.emplace_back(*input);
}

Result<TensorIndex> NetworkBuilder::add_constant(std::string_view name, const Operand& constant) {
  TANDEM_ASSIGN(const TensorIndex tensor, add_tensor({std::string(name), constant.info, constant}));
  TANDEM_TRY(network_.budget.spend(static_cast<int64_t>(constant.info.bytes())));
  return tensor;
}

Result<TensorIndex> NetworkBuilder::add_constant(std::string_view name, const TensorInfo& info,
                                                 const std::function<Result<Operand>()>& compute) {
  TANDEM_ASSIGN(const TensorIndex tensor, add_tensor({std::string(name), info}));
  TANDEM_ASSIGN(const bool computes, admit_values({&tensor, 1}, 0));
  if (computes) {
    TANDEM_ASSIGN(network_.tensors[tensor].stored, compute());
  }
  return tensor;
}

Result<bool> NetworkBuilder::admit_values(std::span<const TensorIndex> tensors, int64_t working_bytes) {
  int64_t bytes = 0;
  for (const TensorIndex tensor : tensors) bytes += static_cast<int64_t>(network_.tensors[tensor].info.bytes());
  TANDEM_TRY(network_.budget.spend(bytes));
  TANDEM_TRY(network_.budget.check(working_bytes));
  if (working_bytes > computable_bytes_ - bytes) {
    postponed_.insert(tensors.begin(), tensors.end());
    return false;
  }
  computable_bytes_ -= bytes;
  return true;
}

bool NetworkBuilder::admit_work(const Operation& operation, std::span<const TensorIndex> inputs) {
  if (is_view(*operation.op) || std::holds_alternative<Dequantize>(*operation.op)) return true;
  double steps = steps_of(operation);
  for (const TensorIndex input : inputs) {
    if (input == kAbsent || !network_.tensors[input].is_constant()) continue;
    // A constant that is stored in a narrower type is first widened, all of it.
    const NetworkTensor& tensor = network_.tensors[input];
    if (tensor.stored.info.type != tensor.info.type) steps += static_cast<double>(tensor.info.shape.elements());
  }
  if (steps <= allowance_.for_any_node) return true;
  if (steps > allowance_.steps) return false;
  allowance_.steps -= steps;
  return true;
}

void NetworkBuilder::keep(Node node) {
  const Node& kept = network_.nodes.emplace_back(std::move(node));
  const auto index = static_cast<NodeIndex>(network_.nodes.size() - 1);
  for (const TensorIndex output : kept.outputs) writers_[output] = is_view(kept.op) ? writers_[kept.inputs[0]] : index;
}

const Node* NetworkBuilder::writer_of(TensorIndex tensor) const {
  return writers_[tensor] == kAbsent ? nullptr : &network_.nodes[writers_[tensor]];
}

Result<TensorIndex> NetworkBuilder::add_node(int32_t origin, Op op, std::span<const TensorIndex> inputs,
                                             std::span<const TensorInfo> outputs) {
  TANDEM_TRY(network_.budget.add_node(inputs.size()));
  std::vector<Operand> operands(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == kAbsent) continue;
    if (!contains(inputs[i])) return invalid("input ", i, " is not a tensor of this graph");
    const NetworkTensor& tensor = network_.tensors[inputs[i]];
    operands[i].info = tensor.info;
    if (tensor.stored.info.type == tensor.info.type) operands[i].values = tensor.stored.values;
    // Each reader checks these and derives its own from them.
    TANDEM_TRY(network_.budget.spend(static_cast<int64_t>(tensor.info.quantization.scales().size_bytes())));
  }
  std::vector<TensorInfo> resolved(output_count(op));
  TANDEM_TRY(infer_given(op, operands, outputs, resolved));

  Node node{.op = op, .inputs = {inputs.begin(), inputs.end()}, .origin = origin};
  const auto is_ready = [this](TensorIndex input) {
    return input == kAbsent || network_.tensors[input].is_constant() || is_empty(input);
  };
  const auto is_known = [&](TensorIndex input) { return is_ready(input) || postponed_.contains(input); };
  const auto is_fixed = [&](TensorIndex input) { return is_known(input) || is_too_costly(input); };
  const bool all_known = std::ranges::all_of(inputs, is_known);
  const bool folds = all_known && context_ != nullptr && admit_work({&op, operands, resolved}, inputs);
  if (std::holds_alternative<Concatenate>(op) && resolved[0].bytes() > 0) {
    std::erase_if(node.inputs, [this](TensorIndex input) { return is_empty(input); });
  } else if (context_ != nullptr ? !folds : !all_known) {
    TANDEM_TRY(refuse_empty_inputs(op, operands, resolved));
  }
  for (TensorInfo& info : resolved) {
    TANDEM_ASSIGN(node.outputs.emplace_back(), add_tensor({.info = std::move(info)}));
  }
  const TensorIndex first = node.outputs[0];
  if (!folds) {
    if (context_ != nullptr && std::ranges::all_of(inputs, is_fixed))
      too_costly_.insert(node.outputs.begin(), node.outputs.end());
    keep(std::move(node));
  } else if (std::ranges::all_of(inputs, is_ready)) {
    TANDEM_TRY(fold(node));
  } else {
    postponed_.insert(node.outputs.begin(), node.outputs.end());
    if (!is_view(op)) TANDEM_TRY(admit_values(node.outputs, 0).status());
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
  TANDEM_ASSIGN(const bool computes, admit_values(node.outputs, kernel_bytes(network_, node)));
  if (!computes) return {};

  TANDEM_ASSIGN(const NodeOperands operands, operands_of(*context_, network_, node));
  const bool has_empty = std::ranges::any_of(node.inputs, [this](TensorIndex input) { return is_empty(input); });
  // Only the reference is written for empty inputs, and a build may leave it out.
  if (has_empty && needs_kernel(node.op, operands.outputs)) {
    const Status reference = context_->backend(BackendKind::reference).status();
    if (!reference.ok()) return within(reference, "an input is empty");
  }
  TANDEM_ASSIGN(const std::vector<Operand> results,
                evaluate(*context_, {&node.op, operands.inputs, operands.outputs}, network_.budget,
                         has_empty ? BackendKind::reference : BackendKind::cpu));
  for (size_t i = 0; i < results.size(); ++i) network_.tensors[node.outputs[i]].stored = results[i];
  return {};
}

Status NetworkBuilder::add_output(TensorIndex tensor) {
  if (!contains(tensor)) return invalid("output ", network_.outputs.size(), " is not a tensor of this graph");
  network_.outputs.push_back(tensor);
  return {};
}

Result<TensorIndex> NetworkBuilder::add_state(std::string_view name, TensorInfo info) {
  Result<TensorIndex> current = add_tensor({std::string(name), std::move(info)});
  if (!current.ok()) return within(current.status(), describe_tensor("state", std::ssize(network_.states), name));
  network_.states.push_back({*current, *current});
  return current;
}

Status NetworkBuilder::update_state(TensorIndex current, TensorIndex next) {
  const auto state = std::ranges::lower_bound(network_.states, current, {}, &State::current);
  if (state == network_.states.end() || state->current != current || !contains(next))
    return invalid("the tensor is not a state of this graph");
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
