// Half-precision mode: moves float32 nodes to float16, with casts where the two meet.

#include "graph/passes/half_precision.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/errors.h"
#include "core/microkernels/half_sums.h"
#include "core/ops/convolution.h"
#include "graph/ir/excerpt.h"
#include "graph/ir/queries.h"
#include "graph/passes/editing.h"
#include "graph/passes/passes.h"
#include "graph/passes/value_ranges.h"

namespace tandem {
namespace {

bool has_only_float32(const Network& network, const Node& node) {
  const auto is_float32 = [&](TensorIndex tensor) {
    return tensor == kAbsent || network.tensors[tensor].info.type == DataType::f32;
  };
  return std::ranges::all_of(node.inputs, is_float32) && std::ranges::all_of(node.outputs, is_float32);
}

/// Whether float16 kernels compute the node to about the precision of their result. A layer's sums must also be short
/// enough, and shorter still in a depthwise kernel, which does not sum in blocks.
bool is_precise_in_half(const Network& network, const Node& node) {
  if (!op_traits(node.op).precise_in_half || node.outputs.size() != 1) return false;
  if (!is_convolution(node.op)) return true;
  const Convolution conv = geometry_of(network, node);
  return int64_t{conv.taps()} * conv.group_inputs() <= (conv.depthwise ? kHalfSumBlock : kLongestHalfSum);
}

Result<bool> runs_in_half(ContextState& context, const Backend& backend, const Network& network, NodeIndex index) {
  Network alone = excerpt(network, {&index, 1}).network;
  for (NetworkTensor& tensor : alone.tensors) tensor.info = {DataType::f16, tensor.info.shape};
  const Node& node = alone.nodes[0];
  TANDEM_ASSIGN(NodeOperands operands, operands_of(context, alone, node, Filters::skip));
  if (operands.outputs[0].bytes() == 0 || !infer_outputs(node.op, operands.inputs, operands.outputs).ok()) return false;
  const Operation operation{&node.op, operands.inputs, operands.outputs};
  return is_view(node.op) || backend.select({&operation, 1}, 0).ok();
}

/// For each tensor, whether it is still needed in its own type once those nodes are in float16.
std::vector<bool> find_kept_tensors(const Network& network, const std::vector<bool>& halves) {
  std::vector<bool> kept(network.tensors.size());
  for (const TensorIndex sink : sinks_of(network)) kept[sink] = true;
  for (size_t index = 0; index < halves.size(); ++index) {
    for (const TensorIndex input : network.nodes[index].inputs) {
      if (input != kAbsent && !halves[index]) kept[input] = true;
    }
  }
  return kept;
}

TensorIndex add_half_variant(Network& network, TensorIndex tensor) {
  const TensorIndex half = add_variant(network, tensor, TensorInfo{DataType::f16, network.tensors[tensor].info.shape});
  network.tensors[half].stored = network.tensors[tensor].stored;
  return half;
}

}  // namespace

Result<std::vector<bool>> choose_half_nodes(ContextState& context, const Backend& backend, const Network& network) {
  std::vector<bool> halves(network.nodes.size());
  std::vector<bool> has_half_values(network.tensors.size());
  const auto is_in_half = [&](TensorIndex tensor) -> bool { return tensor != kAbsent && has_half_values[tensor]; };
  for (NodeIndex index = 0; index < std::ssize(network.nodes); ++index) {
    const Node& node = network.nodes[index];
    // Only a convolution gains enough to pay for a cast.
    if (!node.allows_half || (!is_convolution(node.op) && std::ranges::none_of(node.inputs, is_in_half))) continue;
    TANDEM_ASSIGN(halves[index], runs_in_half(context, backend, network, index));
    if (!halves[index]) continue;
    has_half_values[node.outputs[0]] = true;
    for (const TensorIndex input : node.inputs) {
      if (input != kAbsent && !network.tensors[input].is_constant()) has_half_values[input] = true;
    }
  }
  if (std::ranges::count(halves, true) == 0) halves.clear();
  return halves;
}

std::vector<NodeIndex> halve_nodes(Network& network, const std::vector<bool>& halves) {
  const std::vector<bool> kept = find_kept_tensors(network, halves);
  std::map<TensorIndex, TensorIndex> half_of{{kAbsent, kAbsent}};
  std::vector<NodeIndex> earlier_indices;
  NodeIndex index = 0;
  for (Node& node : std::exchange(network.nodes, {})) {
    node.allows_half = false;
    if (halves[index]) {
      for (TensorIndex& input : node.inputs) {
        if (!half_of.contains(input)) {
          half_of[input] = add_half_variant(network, input);
          if (!network.tensors[input].is_constant())
            network.nodes.push_back({Cast{}, {input}, {half_of[input]}, node.origin});
        }
        input = half_of[input];
      }
      const TensorIndex full = node.outputs[0];
      node.outputs[0] = half_of[full] = add_half_variant(network, full);
      network.nodes.push_back(node);
      if (kept[full]) network.nodes.push_back({Cast{}, node.outputs, {full}, node.origin});
    } else {
      network.nodes.push_back(std::move(node));
    }
    earlier_indices.resize(network.nodes.size(), index++);
  }
  return earlier_indices;
}

Status use_half_precision(ContextState& context, const Backend& backend, Network& network) {
  TANDEM_ASSIGN(const std::vector<bool> in_range, find_nodes_in_half_range(context, network));
  for (size_t index = 0; index < in_range.size(); ++index) {
    Node& node = network.nodes[index];
    node.allows_half = in_range[index] && has_only_float32(network, node) && is_precise_in_half(network, node);
  }
  TANDEM_ASSIGN(const std::vector<bool> halves, choose_half_nodes(context, backend, network));
  if (!halves.empty()) halve_nodes(network, halves);
  return release_unused_constants(context, network);
}

}  // namespace tandem
