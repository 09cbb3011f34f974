#include "tools/command/node_report.h"

#include "core/errors.h"
#include "graph/lowering/row_ranges.h"

namespace tandem::command {

std::vector<NodeReport> report_nodes(const Scheduler::Snapshot& state, std::span<const BackendKind> pins,
                                     BackendKind asked) {
  const Plan& plan = *state.plan;
  std::vector<NodeReport> nodes;
  nodes.reserve(plan.network->nodes.size());
  for (const Node& node : plan.network->nodes) {
    nodes.push_back({node.origin, name_of(node.op), &plan.network->tensors[node.outputs[0]]});
  }
  for (const FusedGroup& group : plan.groups) {
    for (const NodeIndex node : group.nodes) {
      const bool is_wanted = group.backend->kind() == asked || (asked == BackendKind::automatic && group.on_host());
      nodes[node].decision.reason = pins[node] != BackendKind::automatic ? "pinned"
                                    : !is_wanted ? concat("the ", name_of(asked), " backend has no kernel")
                                    : asked == BackendKind::automatic ? "the GPU is not in use"
                                                                      : "asked for";
      if (!state.decisions.empty()) nodes[node].decision = state.decisions[node];
      if (group.on_host() && !nodes[node].kernel.empty()) {
        nodes[node].cpu_kernel = group.selection.kernel;
        continue;
      }
      if (group.rows) nodes[node].gpu_rows = concat(group.rows->size(), " of ", rows_of(*plan.network, group));
      nodes[node].backend = name_of(group.backend->kind());
      nodes[node].kernel = group.in_place ? "(in place)" : group.selection.kernel;
      if (node != group.nodes[0]) nodes[node].fused_into = nodes[group.nodes[0]].index;
    }
  }
  return nodes;
}

}  // namespace tandem::command
