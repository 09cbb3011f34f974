#pragma once

// Finding by trial the GPU's fastest kernel, and its launch sizes, for each convolution and matrix product.

#include <chrono>
#include <cstddef>
#include <functional>

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

struct TuningReport {
  /// Layers that differ in shape, and how many of them the device has a result for.
  size_t layers = 0;
  size_t tuned = 0;
  /// Kernels that failed or disagreed with the CPU.
  size_t rejected = 0;
  /// Why the results are not in the cache folder.
  Status unsaved;
};

using TuningProgress = std::function<void(const TuningReport&)>;

/// Takes the heaviest layers first, and passes over those that have a result, so a second call goes on where the first
/// ran out of time. It overruns `budget` by at most one trial, or the building of four kernels. Kernels selected
/// afterwards follow the results.
Result<TuningReport> tune_kernels(ContextState& context, const Network& network, std::chrono::duration<double> budget,
                                  const TuningProgress& progress = nullptr);

}  // namespace tandem
