#include "graph/lowering/precision.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "graph/ir/excerpt.h"
#include "graph/ir/queries.h"
#include "graph/lowering/pins.h"
#include "graph/passes/half_precision.h"

namespace tandem {
namespace {

/// For each node, whether it is in float16 under this placement. Empty if none is.
Result<std::vector<bool>> choose_placed_halves(ContextState& context, const Network& network,
                                               const Placement& placement) {
  if (std::ranges::all_of(placement.backends, &Backend::uses_host_memory)) return std::vector<bool>();
  TANDEM_ASSIGN(std::vector<bool> halves, choose_gpu_halves(context, network));
  const std::vector<NodeIndex> writers = find_writers(network);
  for (size_t index = 0; index < halves.size(); ++index) {
    if (!halves[index]) continue;
    const Node& node = network.nodes[index];
    // A view runs nowhere, and follows what it views.
    const NodeIndex writer = writers[node.inputs[0]];
    halves[index] =
        is_view(node.op) ? writer != kAbsent && halves[writer] : !placement.backends[index]->uses_host_memory();
  }
  if (std::ranges::count(halves, true) == 0) halves.clear();
  return halves;
}

}  // namespace

Result<std::vector<bool>> choose_gpu_halves(ContextState& context, const Network& network) {
  if (std::ranges::none_of(network.nodes, &Node::allows_half)) return std::vector<bool>();
  TANDEM_ASSIGN(const Backend* const gpu, context.backend(BackendKind::gpu));
  return gpu->has_half_arithmetic() ? choose_half_nodes(context, *gpu, network) : std::vector<bool>();
}

Result<Lowering> lower(ContextState& context, const std::shared_ptr<const Network>& network, const Placement& placement,
                       KernelCache* kernels) {
  TANDEM_ASSIGN(const std::vector<bool> halves, choose_placed_halves(context, *network, placement));
  if (halves.empty()) {
    TANDEM_ASSIGN(std::vector<FusedGroup> groups, form_groups(context, *network, placement, kernels));
    return Lowering{network, std::move(groups)};
  }
  const auto variant = std::make_shared<Network>(*network);
  std::vector<NodeIndex> model_nodes = halve_nodes(*variant, halves);
  TANDEM_ASSIGN(Backend* const gpu, context.backend(BackendKind::gpu));
  Placement placed{.fallbacks = placement.fallbacks};
  for (const NodeIndex node : model_nodes) {
    placed.backends.push_back(halves[node] ? gpu : placement.backends[node]);
    placed.pinned.push_back(!placement.pinned.empty() && placement.pinned[node]);
  }
  TANDEM_ASSIGN(std::vector<FusedGroup> groups, form_groups(context, *variant, placed, kernels));
  return Lowering{variant, std::move(groups), std::move(model_nodes)};
}

Status halve_segment(ContextState& context, const Network& network, const std::vector<bool>& halves, Segment& segment) {
  std::vector<NodeIndex> nodes;
  std::vector<bool> own_halves;
  for (const FusedGroup& group : segment.cpu) {
    for (const NodeIndex node : group.nodes) {
      nodes.push_back(node);
      own_halves.push_back(halves[node]);
    }
  }
  if (std::ranges::count(own_halves, true) == 0) return {};
  const auto alone = std::make_shared<Excerpt>(excerpt(network, nodes));
  halve_nodes(alone->network, own_halves);
  TANDEM_ASSIGN(const Placement on_gpu, place_all(context, alone->network, BackendKind::gpu));
  TANDEM_ASSIGN(segment.gpu, form_groups(context, alone->network, on_gpu, nullptr));
  segment.in_half = alone;
  return {};
}

}  // namespace tandem
