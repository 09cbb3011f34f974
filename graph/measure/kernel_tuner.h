#pragma once

// Tuning the GPU's kernels: timing every variant and work-group size for each convolution and matrix product, and
// recording the fastest that matches the CPU. Choosing between the CPU and the GPU is the scheduler's job.

#include <chrono>

#include "graph/ir/network.h"
#include "runtime/context.h"
#include "tandem/inspection.h"

namespace tandem {

/// Tunes the heaviest layers first and skips those that have a result, so a second call continues where the first ran
/// out of time. It overruns `budget` by at most one timing, or the building of four programs. Models that are loaded
/// afterwards use the results.
Result<TuningReport> tune_kernels(ContextState& context, const Network& network, std::chrono::duration<double> budget,
                                  const ProgressCallback& progress = nullptr);

}  // namespace tandem
