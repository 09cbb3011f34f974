// Passes that remove what is not needed.

#include <algorithm>

#include "graph/ir/queries.h"
#include "graph/passes/passes.h"

namespace tandem {

Status remove_dead_nodes(ContextState& /*context*/, Network& network) {
  std::vector<bool> needed(network.tensors.size());
  const auto is_dead = [&](const Node& node) {
    return std::ranges::none_of(node.outputs, [&](TensorIndex output) -> bool { return needed[output]; });
  };
  for (const TensorIndex sink : sinks_of(network)) needed[sink] = true;
  for (auto node = network.nodes.rbegin(); node != network.nodes.rend(); ++node) {
    if (is_dead(*node)) continue;
    for (const TensorIndex input : node->inputs) {
      if (input != kAbsent) needed[input] = true;
    }
  }
  std::erase_if(network.nodes, is_dead);
  return {};
}

Status release_unused_constants(ContextState& /*context*/, Network& network) {
  const std::vector<Uses> uses = find_uses(network);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (uses[i].count == 0) network.tensors[i].stored = {};
  }
  return {};
}

}  // namespace tandem
