#pragma once

// From a placement of nodes to packed kernels.

#include <memory>
#include <span>
#include <vector>

#include "core/backend.h"
#include "graph/constants.h"
#include "graph/network.h"

namespace tandem {

struct Placement {
  /// One for each node.
  std::vector<Backend*> backends;
  /// Tried in turn for a node that its own backend has no kernel for. Without any, that is an error.
  std::vector<Backend*> fallbacks;
};

/// Nodes that one kernel computes: each but the last is read only by the next.
struct Group {
  std::vector<NodeIndex> nodes;
  Backend* backend = nullptr;
  Selection selection;
  /// Plans that agree on a group can share it.
  std::shared_ptr<const PackedKernel> kernel;
};

/// A Chain of a network's nodes, with the operands that it refers to.
class NodeChain {
 public:
  NodeChain(ContextState& context, const Network& network) : context_(context), network_(network) {}

  /// Nodes that were in the chain before keep their operands, so weights are not dequantized again.
  Status assign(std::span<const NodeIndex> nodes);
  Chain chain() const { return operations_; }

 private:
  ContextState& context_;
  const Network& network_;
  std::vector<NodeIndex> nodes_;
  std::vector<NodeOperands> operands_;
  std::vector<Operation> operations_;
};

/// Offers each backend the chains placed on it, and packs what it selects. The groups are in an order in which they can
/// run, and hold every node that needs a kernel.
Result<std::vector<Group>> form_groups(ContextState& context, const Network& network, const Placement& placement);

}  // namespace tandem
