#pragma once

// Float16 on the GPU beside a CPU that has no kernels for it. The model's network then stays in float32, and each plan
// gets a variant of it in which the GPU's nodes are in float16. The variants share the network's constants.

#include <memory>
#include <vector>

#include "graph/lowering/groups.h"
#include "graph/lowering/segments.h"

namespace tandem {

/// For each node, whether it moves to float16 when it is placed on the GPU. Empty if none does.
Result<std::vector<bool>> choose_gpu_halves(ContextState& context, const Network& network);

/// The groups that carry out a placement.
struct Lowering {
  /// The model's own, unless the placement moves some nodes to float16.
  std::shared_ptr<const Network> network;
  std::vector<FusedGroup> groups;
  /// For each node of such a variant, the model's node that it is, or that it is a cast for. Otherwise empty.
  std::vector<NodeIndex> model_nodes;
};

/// form_groups(), with each node in the precision of its place. Casts run on the GPU.
Result<Lowering> lower(ContextState& context, const std::shared_ptr<const Network>& network, const Placement& placement,
                       KernelCache* kernels);

/// Sets Segment::in_half and selects its GPU groups anew, if `halves` has any of the segment's nodes.
Status halve_segment(ContextState& context, const Network& network, const std::vector<bool>& halves, Segment& segment);

}  // namespace tandem
