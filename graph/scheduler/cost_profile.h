#pragma once

// Measuring each unit on both processors, and checking the GPU's against the CPU's.

#include <atomic>
#include <functional>

#include "graph/lowering/kernel_cache.h"
#include "graph/measure/probe.h"
#include "graph/scheduler/cost_file.h"
#include "graph/scheduler/min_cut.h"

namespace tandem {

/// What one round of tuning works with.
struct TuningRound {
  ContextState& context;
  const std::shared_ptr<const Network>& network;
  KernelCache& kernels;
  std::span<const BackendKind> pins;
  const std::atomic<bool>& stop;
  /// Is told the stage, and how many of its steps are done.
  std::function<void(std::string_view stage, size_t done, size_t steps)> progress;
  /// Stored times are out of date. Stored mismatches never are.
  bool measure_again = false;

  Status check_stop() const;
  /// Calls `timing` in a turn between the context's runs.
  Status time(const std::function<Status()>& timing) const;
  /// In one such turn, times `work` again and again for as long as `again(samples, elapsed)` holds.
  Result<std::vector<Nanoseconds>> sample(const std::function<Status()>& work,
                                          bool (*again)(size_t samples, Nanoseconds elapsed)) const;
  Status pack(std::span<FusedGroup> groups) const;
};

struct CostProfile {
  std::vector<Segment> units;
  /// Its tasks are the units.
  PlacementProblem problem;
  /// For each unit, why it has no choice of processor, if so.
  std::vector<std::string> constraints;
  /// Stands for the units, their costs' keys and how they are joined.
  uint64_t key = 0;
  /// The first kernel that did not build or did not match.
  Status fault;
};

/// The units of a network on two backends, selected but not packed.
Result<std::vector<Segment>> select_segments(ContextState& context, const Network& network, BackendKind first,
                                             BackendKind second, std::span<const BackendKind> pins);

/// Builds, checks and times only what `costs` lacks, and adds that to it.
Result<CostProfile> survey(const TuningRound& tuning, CostFile& costs);

}  // namespace tandem
