#pragma once

// Placing tasks on the CPU or the GPU, given the cost of each on both and of moving tensors between them. While costs
// simply add up, the best placement is a minimum cut of a flow network. A task is a segment of the model.

#include <vector>

#include "graph/ir/network.h"
#include "runtime/os/clock.h"

namespace tandem {

/// The cost of a task on a processor that cannot run it. It is small enough that sums of it do not overflow.
inline constexpr Nanoseconds kImpossible = Nanoseconds{1} << 44;

struct TaskCosts {
  Nanoseconds cpu = kImpossible;
  Nanoseconds gpu = kImpossible;
};

/// A tensor, with the cost of moving it each way. That is paid once if any reader is on the other processor from the
/// writer. Writer and readers are task indices, and kAbsent is the caller, who is on the CPU.
struct Transfer {
  int32_t writer = kAbsent;
  std::vector<int32_t> readers;
  Nanoseconds upload = 0;
  Nanoseconds download = 0;
};

/// Each task must come after those whose tensors it reads.
struct PlacementProblem {
  std::vector<TaskCosts> tasks;
  std::vector<Transfer> transfers;
};

/// For each task, whether it is on the GPU in the placement of least total cost. Ties go to the CPU. `steps`, if given,
/// receives the number of edges visited, for tests.
std::vector<bool> cheapest_placement(const PlacementProblem& problem, size_t* steps = nullptr);

/// A greedy placement for when both processors work at once: each task goes where it would finish soonest. This spreads
/// independent branches, which the minimum cut has no reason to do.
std::vector<bool> overlapping_placement(const PlacementProblem& problem);

}  // namespace tandem
