// Half-precision mode: moves float32 nodes to float16, with casts where the two meet.

#include <map>
#include <utility>

#include "core/errors.h"
#include "core/microkernels/half_sums.h"
#include "core/ops/convolution.h"
#include "graph/ir/queries.h"
#include "graph/passes/editing.h"
#include "graph/passes/passes.h"
#include "graph/passes/value_ranges.h"

namespace tandem {
namespace {

/// Whether float16 kernels compute the node to about the precision of their result. A layer's sums must also be short
/// enough, and shorter still in a depthwise kernel, which does not sum in blocks.
bool is_precise_in_half(const Network& network, const Node& node) {
  if (!op_traits(node.op).precise_in_half || node.outputs.size() != 1) return false;
  if (!is_convolution(node.op)) return true;
  const Convolution conv = geometry_of(network, node);
  return int64_t{conv.taps()} * conv.group_inputs() <= (conv.depthwise ? kHalfSumBlock : kLongestHalfSum);
}

TensorInfo halved(const TensorInfo& info) { return {DataType::f16, info.shape}; }

class HalfConverter {
 public:
  HalfConverter(ContextState& context, const Backend& backend, Network& network)
      : context_(context), backend_(backend), network_(network) {}

  /// Each result is also cast back, for whatever reads it as float32. Casts that nothing reads are pruned later.
  Status run() {
    TANDEM_ASSIGN(const std::vector<bool> in_range, find_nodes_in_half_range(context_, network_));
    size_t index = 0;
    for (Node& node : std::exchange(network_.nodes, {})) {
      TANDEM_ASSIGN(const bool suits, in_range[index++] ? suits_halves(node) : Result<bool>(false));
      if (suits) {
        for (TensorIndex& input : node.inputs) input = input == kAbsent ? kAbsent : half_of(input, node.origin);
        const TensorIndex full = node.outputs[0];
        node.outputs[0] = halves_[full] = add_variant(network_, full, halved(network_.tensors[full].info));
        network_.nodes.push_back(node);
        node = {Cast{}, node.outputs, {full}, node.origin};
      }
      network_.nodes.push_back(std::move(node));
    }
    return {};
  }

 private:
  Result<bool> suits_halves(const Node& node) {
    if (network_.tensors[node.outputs[0]].info.type != DataType::f32 || !is_precise_in_half(network_, node))
      return false;
    std::vector<Operand> inputs;
    bool reads_halves = false;
    for (const TensorIndex input : node.inputs) {
      Operand& operand = inputs.emplace_back();
      if (input == kAbsent) continue;
      if (network_.tensors[input].info.type != DataType::f32) return false;
      if (network_.tensors[input].is_constant()) {
        TANDEM_ASSIGN(operand, halve_constant(input));
      } else {
        operand = halved(network_.tensors[input].info);
        reads_halves = reads_halves || halves_.contains(input);
      }
    }
    // Only a convolution gains enough to pay for a cast.
    if (!reads_halves && !is_convolution(node.op)) return false;
    TensorInfo output = halved(network_.tensors[node.outputs[0]].info);
    if (output.bytes() == 0 || !infer_outputs(node.op, inputs, {&output, 1}).ok()) return false;
    const Operation operation{&node.op, inputs, {&output, 1}};
    return is_view(node.op) || backend_.select({&operation, 1}, 0).ok();
  }

  Result<Operand> halve_constant(TensorIndex tensor) {
    if (!halves_.contains(tensor)) {
      const NetworkTensor& constant = network_.tensors[tensor];
      Operand halves = constant.stored;
      if (halves.info.type != DataType::f16) {
        TANDEM_ASSIGN(const Operand full, operand_of(context_, constant));
        TANDEM_ASSIGN(halves, apply(context_, Cast{}, full, halved(full.info)));
      }
      halves.info = halved(constant.info);
      halves_[tensor] = add_variant(network_, tensor, halves);
    }
    return network_.tensors[halves_[tensor]].stored;
  }

  TensorIndex half_of(TensorIndex tensor, int32_t origin) {
    if (!halves_.contains(tensor)) {
      halves_[tensor] = add_variant(network_, tensor, halved(network_.tensors[tensor].info));
      network_.nodes.push_back({Cast{}, {tensor}, {halves_[tensor]}, origin});
    }
    return halves_[tensor];
  }

  ContextState& context_;
  const Backend& backend_;
  Network& network_;
  std::map<TensorIndex, TensorIndex> halves_;
};

}  // namespace

Status use_half_precision(ContextState& context, const Backend& backend, Network& network) {
  TANDEM_TRY(HalfConverter(context, backend, network).run());
  TANDEM_TRY(remove_dead_nodes(context, network));
  return release_unused_constants(context, network);
}

}  // namespace tandem
