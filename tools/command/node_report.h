#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/scheduler/scheduler.h"

namespace tandem::command {

/// Where one node runs, and why.
struct NodeReport {
  int32_t index;
  std::string_view op;
  const NetworkTensor* output;
  std::string_view backend = "none";
  std::string_view kernel;
  /// The index of the node whose kernel computes this one too.
  int32_t fused_into = kAbsent;
  /// For a node that is split, and reported as the GPU's: the CPU's kernel, and the rows that the GPU computes.
  std::string_view cpu_kernel;
  std::string gpu_rows;
  Decision decision{.reason = "needs no kernel"};
};

/// In the order of the network, into which they point. `pins` has an entry for each node.
std::vector<NodeReport> report_nodes(const Scheduler::Snapshot& state, std::span<const BackendKind> pins,
                                     BackendKind asked);

}  // namespace tandem::command
