#pragma once

// Tuning the GPU's kernels: timing every variant and work-group size for each convolution and matrix product, and
// recording the fastest that matches the CPU. Choosing between the CPU and the GPU is the scheduler's job.

#include <chrono>
#include <cstddef>
#include <functional>

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

struct TuningReport {
  /// The layers that differ in shape or type, and how many of them have a result on this device.
  size_t layers = 0;
  size_t tuned = 0;
  /// Kernels that failed or disagreed with the CPU.
  size_t rejected = 0;
  /// If the results could not be written to the cache folder, why not.
  Status unsaved;
};

using TuningProgress = std::function<void(const TuningReport&)>;

/// Tunes the heaviest layers first and skips those that have a result, so a second call continues where the first ran
/// out of time. It overruns `budget` by at most one timing, or the building of four programs. Models that are loaded
/// afterwards use the results.
Result<TuningReport> tune_kernels(ContextState& context, const Network& network, std::chrono::duration<double> budget,
                                  const TuningProgress& progress = nullptr);

}  // namespace tandem
