#pragma once

// What the scheduler places. The CPU and the GPU fuse different nodes, so their groups do not line up. A segment is the
// smallest run of nodes that splits no fused kernel on either, and so can move between them as a whole.

#include <memory>
#include <span>
#include <vector>

#include "graph/ir/excerpt.h"
#include "graph/lowering/groups.h"

namespace tandem {

/// The same nodes, as each processor would group them. Only the last node's outputs are read outside the segment. A
/// node that has no GPU kernel appears in `gpu` as a group on the CPU.
struct Segment {
  std::vector<FusedGroup> cpu;
  std::vector<FusedGroup> gpu;
  /// Set if the GPU computes in float16 what the CPU does in float32. `gpu` then refers to the nodes of this, which is
  /// the segment alone between casts. It serves for measuring, and plans come from lower().
  std::shared_ptr<const Excerpt> in_half = nullptr;

  NodeIndex last_node() const { return cpu.back().nodes.back(); }
};

/// Divides a network into segments, given its groups on each processor. They are in an order in which they can run.
std::vector<Segment> pair_groups(const Network& network, std::span<const FusedGroup> cpu,
                                 std::span<const FusedGroup> gpu);

/// Where a segment runs. On `both`, its output rows are split between the processors.
enum class Side : uint8_t { cpu, gpu, both };

/// A choice of processor for every segment.
struct Assignment {
  static constexpr int64_t kWhole = 256;

  /// One for each segment.
  std::vector<Side> sides;
  /// For the segments that are on both processors: the fraction of their rows that the GPU computes, out of kWhole.
  int64_t gpu_share = 0;

  bool operator==(const Assignment&) const = default;
};

/// The groups that carry out an assignment. Through a series of split segments, each processor computes all the rows
/// that its own later kernels need, even if the other computes some of them too. That repeats a little work at the
/// boundary, and saves a transfer after every layer.
std::vector<FusedGroup> groups_for(const Network& network, std::span<const Segment> segments,
                                   const Assignment& assignment);

}  // namespace tandem
