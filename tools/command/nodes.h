#pragma once

// How the subcommands present a node of a PlanReport.

#include <string>
#include <string_view>

#include "tandem/inspection.h"

namespace tandem::command {

/// A node goes by the name and shape of this tensor.
inline const TensorReport& first_output(const PlanReport& plan, const NodeReport& node) {
  return plan.tensors[node.outputs[0]];
}

inline std::string_view backend_name(const NodeReport& node) { return node.backend ? name_of(*node.backend) : "none"; }

/// As in `node 12 (ADD "block3/add")`, which is how the library's messages name it.
std::string describe_node(const PlanReport& plan, const NodeReport& node);

/// A fused kernel counts once, and a split one on both processors.
struct KernelCounts {
  int cpu = 0;
  int gpu = 0;
};
KernelCounts count_kernels(const PlanReport& plan);

}  // namespace tandem::command
