#pragma once

// From a placement of nodes to packed kernels.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/backend.h"
#include "graph/ir/constants.h"
#include "graph/ir/network.h"
#include "graph/ir/queries.h"

namespace tandem {

struct Placement {
  /// One for each node.
  std::vector<Backend*> backends;
  /// Tried in turn for a node that its own backend has no kernel for. Without any, that is an error.
  std::vector<Backend*> fallbacks;
  /// Empty, or for each node whether it must not fall back.
  std::vector<bool> pinned;
};

/// Nodes that one kernel computes: each but the last is read only by the next.
struct FusedGroup {
  std::vector<NodeIndex> nodes;
  Backend* backend = nullptr;
  Selection selection;
  /// Plans that agree on a group can share it.
  std::shared_ptr<const PackedKernel> kernel;
  /// For one side of a split: the leading rows on a device, or the trailing ones on the host. The two may overlap.
  std::optional<RowRange> window;
  /// Set by the plan: a concatenation whose inputs are written where they belong, so that its kernel never runs.
  bool in_place = false;

  bool on_host() const { return backend->uses_host_memory(); }
};

/// A Chain of a network's nodes, with the operands that it refers to.
class NodeChain {
 public:
  NodeChain(ContextState& context, const Network& network) : context_(context), network_(network) {}

  /// Nodes that were in the chain before keep their operands, so weights are not read and dequantized again.
  Status assign(std::span<const NodeIndex> nodes, Filters filters);
  /// The group's nodes, with what its kernel needs to be planned.
  Status assign_to_plan(const FusedGroup& group) {
    return assign(group.nodes, group.backend->packs_filters() ? Filters::skip : Filters::read);
  }
  Chain chain() const { return operations_; }

 private:
  ContextState& context_;
  const Network& network_;
  std::vector<NodeIndex> nodes_;
  std::vector<NodeOperands> operands_;
  Filters filters_ = Filters::skip;
  std::vector<Operation> operations_;
};

/// The longest run of nodes from `head` that a kernel could fuse.
std::vector<NodeIndex> chain_from(const Network& network, std::span<const Uses> uses, NodeIndex head);

class KernelCache;

/// Offers each backend the chains placed on it. The groups are in an order in which they can run, and hold every node
/// that needs a kernel. Without `kernels` to pack them through, they are only selected, which compiles nothing.
Result<std::vector<FusedGroup>> form_groups(ContextState& context, const Network& network, const Placement& placement,
                                            KernelCache* kernels);

/// Lets a device build at the same time the programs that form_groups() would build in turn. It cannot be interrupted.
void prepare_kernels(ContextState& context, const Network& network, const Placement& placement);

}  // namespace tandem
