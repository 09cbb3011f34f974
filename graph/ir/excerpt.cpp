#include "graph/ir/excerpt.h"

#include <map>
#include <utility>

namespace tandem {

Excerpt excerpt(const Network& network, std::span<const NodeIndex> nodes) {
  Network part{.budget = network.budget, .file = network.file};
  std::vector<TensorIndex> sources;
  std::map<TensorIndex, TensorIndex> renamed{{kAbsent, kAbsent}};
  const auto rename = [&](TensorIndex& tensor, bool is_read) {
    const auto [entry, is_new] = renamed.try_emplace(tensor, static_cast<TensorIndex>(part.tensors.size()));
    if (is_new) part.tensors.push_back(network.tensors[tensor]);
    if (is_new && is_read && !part.tensors.back().is_constant()) {
      part.inputs.push_back(entry->second);
      sources.push_back(tensor);
    }
    tensor = entry->second;
  };
  for (const NodeIndex index : nodes) {
    Node& node = part.nodes.emplace_back(network.nodes[index]);
    for (TensorIndex& input : node.inputs) rename(input, true);
    for (TensorIndex& output : node.outputs) rename(output, false);
  }
  part.outputs = part.nodes.back().outputs;
  return {std::move(part), std::move(sources)};
}

}  // namespace tandem
