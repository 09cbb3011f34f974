#pragma once

// Backends fuse differently, so what is placed is the least set of nodes that is whole groups on both.

#include <span>
#include <vector>

#include "graph/lowering/groups.h"

namespace tandem {

/// Two ways to compute the same nodes. Only the last node's outputs are read outside it.
struct Segment {
  std::vector<FusedGroup> cpu;
  std::vector<FusedGroup> gpu;

  NodeIndex last_node() const { return cpu.back().nodes.back(); }
};

/// Pairs two groupings of a network. The units are in an order in which they can run.
std::vector<Segment> pair_groups(const Network& network, std::span<const FusedGroup> cpu,
                                 std::span<const FusedGroup> gpu);

enum class Side : uint8_t { cpu, gpu, both };

struct Assignment {
  static constexpr int64_t kWhole = 256;

  /// One for each unit.
  std::vector<Side> sides;
  /// The GPU's part, out of kWhole, of the rows of a unit that is on both.
  int64_t gpu_share = 0;

  bool operator==(const Assignment&) const = default;
};

/// The groups that carry out an assignment. Where a split unit is read only by split units, each side computes the rows
/// that it will need itself, even if the other computes some of them too, so that nothing crosses in between.
std::vector<FusedGroup> groups_for(const Network& network, std::span<const Segment> units,
                                   const Assignment& assignment);

}  // namespace tandem
