#pragma once

// From costs to a plan: candidates are checked against the CPU and timed whole, and the fastest is kept.

#include "graph/executor/executor.h"
#include "graph/scheduler/cost_profile.h"

namespace tandem {

/// Why a node is where it is. The costs are those of its whole unit, and are given for the unit's first node only.
struct Decision {
  TaskCosts costs;
  std::string reason;
};

/// Whole runs. The GPU's leaves on the CPU what it must.
struct PlanTimes {
  Nanoseconds chosen = 0;
  Nanoseconds cpu = 0;
  Nanoseconds gpu = 0;
};

struct Tuned {
  /// Each has run once and matched the CPU. `gpu` is there only for streams, and only if it could help them.
  std::unique_ptr<Executor> chosen;
  std::unique_ptr<Executor> gpu;
  PlanTimes times;
  /// One for each node.
  std::vector<Decision> decisions;
  Status fault;
};

/// Fails as unavailable if a trial, beside a runner on `cpu_plan`, would take the model past its memory limit.
Status check_room_for_trial(const Plan& cpu_plan);

/// `cpu_plan` gives the right answers.
Result<Tuned> tune(const TuningRound& tuning, CostFile& costs, const std::shared_ptr<const Plan>& cpu_plan,
                   bool for_streams);

/// Runs a plan once, and fails unless it matches `cpu_plan`.
Result<std::unique_ptr<Executor>> check_plan(ContextState& context, const std::shared_ptr<const Plan>& cpu_plan,
                                             std::shared_ptr<const Plan> plan);

}  // namespace tandem
