#pragma once

// The cheapest way to put each task on the CPU or the GPU, when costs add up.

#include <vector>

#include "graph/ir/network.h"
#include "runtime/os/clock.h"

namespace tandem {

/// The cost of a side that a task cannot take. Sums of it do not overflow.
inline constexpr Nanoseconds kImpossible = Nanoseconds{1} << 44;

struct TaskCosts {
  Nanoseconds cpu = kImpossible;
  Nanoseconds gpu = kImpossible;
};

/// A tensor, which crosses once if any reader is on the other side from its writer. kAbsent is the caller, on the CPU.
struct Transfer {
  int32_t writer = kAbsent;
  std::vector<int32_t> readers;
  Nanoseconds upload = 0;
  Nanoseconds download = 0;
};

/// Tasks follow those whose tensors they read.
struct PlacementProblem {
  std::vector<TaskCosts> tasks;
  std::vector<Transfer> crossings;
};

/// For each task, whether it is on the GPU. Ties go to the CPU. `steps`, if given, gets how many edges were looked at.
std::vector<bool> cheapest_placement(const PlacementProblem& problem, size_t* steps = nullptr);

/// Puts each task in turn where it would end soonest with both processors working, which spreads independent branches.
std::vector<bool> overlapping_placement(const PlacementProblem& problem);

}  // namespace tandem
