#include "tools/command/nodes.h"

#include "tools/command/text.h"

namespace tandem::command {

std::string describe_node(const PlanReport& plan, const NodeReport& node) {
  const std::string& name = first_output(plan, node).name;
  return concat("node ", node.number, " (", node.op, name.empty() ? "" : concat(" \"", short_name(name), "\""), ")");
}

KernelCounts count_kernels(const PlanReport& plan) {
  KernelCounts counts;
  for (const NodeReport& node : plan.nodes) {
    if (!node.backend || node.fused_into >= 0) continue;
    ++(node.backend == BackendKind::gpu ? counts.gpu : counts.cpu);
    if (!node.cpu_kernel.empty()) ++counts.cpu;
  }
  return counts;
}

}  // namespace tandem::command
