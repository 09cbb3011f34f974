#include "tandem/graph.h"

#include <algorithm>

#include "core/errors.h"
#include "graph/ir/builder.h"
#include "runtime/boundary.h"

namespace tandem {
namespace {

TensorIndex index_of(TensorId tensor) { return static_cast<TensorIndex>(tensor); }

/// Applies `change` to the graph's builder unless there has been a failure, and keeps its failure if it has one.
TensorId attempt(Status& status, std::unique_ptr<NetworkBuilder>& builder, const auto& change) {
  if (!status.ok()) return TensorId::none;
  TensorIndex tensor = kAbsent;
  status = without_exceptions([&]() -> Status {
    if (!builder) builder = std::make_unique<NetworkBuilder>();
    TANDEM_ASSIGN(tensor, Result<TensorIndex>(change(*builder)));
    return {};
  });
  return static_cast<TensorId>(tensor);
}

}  // namespace

Graph::Graph() = default;
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

TensorId Graph::input(std::string_view name, const TensorInfo& info) {
  return attempt(status_, state_, [&](NetworkBuilder& builder) { return builder.add_input(name, info); });
}

TensorId Graph::constant(const Tensor& tensor) {
  return attempt(status_, state_, [&](NetworkBuilder& builder) -> Result<TensorIndex> {
    TANDEM_ASSIGN(const Operand operand, Operand::constant(tensor));
    return builder.add_constant("", operand);
  });
}

TensorId Graph::add(const Op& op, List<TensorId> inputs, List<TensorInfo> outputs) {
  return attempt(status_, state_, [&](NetworkBuilder& builder) -> Result<TensorIndex> {
    std::vector<TensorIndex> indices(inputs.size());
    std::ranges::transform(inputs, indices.begin(), index_of);
    const auto origin = static_cast<int32_t>(builder.network().nodes.size());
    Result<TensorIndex> first = builder.add_node(origin, op, indices, outputs);
    if (!first.ok()) return within(first.status(), describe_node(origin, name_of(op), ""));
    return first;
  });
}

TensorId Graph::nth_output(TensorId first, size_t index) {
  return attempt(status_, state_, [&](const NetworkBuilder& builder) -> Result<TensorIndex> {
    const std::vector<Node>& nodes = builder.network().nodes;
    const auto node = std::ranges::lower_bound(nodes, index_of(first), {}, [](const Node& n) { return n.outputs[0]; });
    if (node == nodes.end() || node->outputs[0] != index_of(first))
      return invalid("the tensor is no node's first output");
    if (index >= node->outputs.size()) return invalid(describe(builder.network(), *node), " has no output ", index);
    return node->outputs[index];
  });
}

void Graph::set_name(TensorId tensor, std::string_view name) {
  attempt(status_, state_, [&](NetworkBuilder& builder) -> Result<TensorIndex> {
    if (!builder.contains(index_of(tensor))) return invalid("\"", name, "\" is not a tensor of this graph");
    builder.set_name(index_of(tensor), name);
    return kAbsent;
  });
}

void Graph::output(std::string_view name, TensorId tensor) {
  // A view carries the name, so that the tensor keeps any that it has as an input or as another output.
  if (const TensorInfo viewed = info(tensor);
      viewed.type != DataType::none && !name.empty() && !state_->network().tensors[index_of(tensor)].name.empty()) {
    tensor = add(Reshape{viewed.shape}, {tensor});
  }
  if (!name.empty()) set_name(tensor, name);
  attempt(status_, state_, [&](NetworkBuilder& builder) -> Result<TensorIndex> {
    TANDEM_TRY(builder.add_output(index_of(tensor)));
    return kAbsent;
  });
}

TensorInfo Graph::info(TensorId tensor) const {
  return state_ && state_->contains(index_of(tensor)) ? state_->network().tensors[index_of(tensor)].info : TensorInfo();
}

}  // namespace tandem
