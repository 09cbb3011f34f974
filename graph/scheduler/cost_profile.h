#pragma once

// The first half of a trial: running each segment on both processors, checking the GPU's result against the CPU's, and
// timing both. The costs of transfers are measured too. plan_search.h turns these into a plan.

#include <atomic>
#include <functional>

#include "graph/lowering/kernel_cache.h"
#include "graph/measure/probe.h"
#include "graph/scheduler/cost_file.h"
#include "graph/scheduler/min_cut.h"

namespace tandem {

/// What the steps of one trial share.
struct SearchContext {
  ContextState& context;
  const std::shared_ptr<const Network>& network;
  KernelCache& kernels;
  std::span<const BackendKind> pins;
  /// Becomes true when the trial should end early.
  const std::atomic<bool>& stop;
  /// Receives the name of the present stage, and how many of its steps are done.
  std::function<void(std::string_view stage, size_t done, size_t steps)> progress;
  /// Ignores stored times, because runs have become slower. A kernel that is stored as miscomputing is still not tried.
  bool measure_again = false;

  Status check_stop() const;
  /// Calls `timing` while none of the context's runs is in progress.
  Status time(const std::function<Status()>& timing) const;
  /// Times `work` repeatedly within one such pause, for as long as `again(samples, elapsed)` holds.
  Result<std::vector<Nanoseconds>> sample(const std::function<Status()>& work,
                                          bool (*again)(size_t samples, Nanoseconds elapsed)) const;
  /// Packs those groups of `nodes` that are not packed yet, and checks for a stop before each.
  Status pack(const Network& nodes, std::span<FusedGroup> groups) const;
};

/// A model's segments and what each costs.
struct CostProfile {
  std::vector<Segment> segments;
  /// Its tasks are the segments.
  PlacementProblem problem;
  /// For each segment, why it is tied to one processor. Empty if it is free.
  std::vector<std::string> constraints;
  /// A fingerprint of the segments and their connections, under which the chosen plan is stored.
  uint64_t key = 0;
  /// The keys of the segments whose GPU kernels matched the CPU's.
  std::vector<uint64_t> passed;
  /// The first kernel that did not build or did not match.
  Status fault;

  /// Whether the GPU computes anything in float16 that the CPU does in float32.
  bool mixes_precisions() const;
};

/// A network's segments on two backends, with kernels selected but not packed. `first` fills Segment::cpu and `second`
/// Segment::gpu.
Result<std::vector<Segment>> select_segments(ContextState& context, const Network& network, BackendKind first,
                                             BackendKind second, std::span<const BackendKind> pins);

/// Takes what it can from `costs`. Whatever is missing there is compiled, checked, timed and added.
Result<CostProfile> profile_costs(const SearchContext& search, CostFile& costs);

}  // namespace tandem
