#pragma once

// The second half of a trial. Candidate plans are made from the cost profile, checked against the CPU and timed as
// whole runs, and the fastest is kept.

#include "graph/scheduler/cost_profile.h"
#include "graph/scheduler/output_check.h"

namespace tandem {

/// Why a node runs where it does. The costs are its whole segment's, and only the segment's first node has them.
struct Decision {
  TaskCosts costs;
  std::string reason;
};

/// Times of whole runs: the chosen plan's, the all-CPU plan's and the all-GPU plan's. In the last, operators with no
/// GPU kernel still run on the CPU.
struct PlanTimes {
  Nanoseconds chosen = 0;
  Nanoseconds cpu = 0;
  Nanoseconds gpu = 0;
};

struct SearchResult {
  /// The fastest plan, and the all-GPU plan if a pipeline wants it and could gain from it.
  CheckedPlan chosen;
  CheckedPlan gpu;
  PlanTimes times;
  /// One for each node of the chosen plan's network.
  std::vector<Decision> decisions;
  /// The first GPU kernel that did not build or did not match, and was left out.
  Status fault;
  /// The cost file's entries that vouch for these plans.
  std::vector<uint64_t> keys;
};

/// Fails as unavailable if a trial, beside a runner on `cpu_plan`, would take the model past its memory limit.
Status check_room_for_trial(const Plan& cpu_plan);

/// Finds the fastest plan, or recalls it from `costs`. `cpu_plan` supplies the expected outputs. `for_streams` asks for
/// a pipeline's GPU plan too.
Result<SearchResult> search_plans(const SearchContext& search, CostFile& costs,
                                  const std::shared_ptr<const Plan>& cpu_plan, bool for_streams);

}  // namespace tandem
