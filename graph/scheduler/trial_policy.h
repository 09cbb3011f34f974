#pragma once

// When `automatic` may try the GPU unasked. A trial loads the driver, compiles and measures, which takes seconds of CPU
// time and hundreds of megabytes, and may find nothing.

#include <atomic>
#include <span>
#include <string>

#include "graph/ir/network.h"
#include "runtime/context.h"
#include "runtime/os/clock.h"
#include "tandem/backend_kind.h"

namespace tandem {

/// Opens the GPU. Call it before compiling anything there for the backend that the caller `asked` for. If the driver
/// has a known fault, it fails as unavailable for `automatic`, and otherwise warns in the log.
Status admit_driver(ContextState& context, BackendKind asked);

/// Adds up a model's runs on the CPU. A trial is due once they have taken as long as it is expected to, so a trial that
/// finds nothing at most doubles what the model has cost. Thread-safe.
class UsageMeter {
 public:
  /// No GPU launches a kernel and waits for it in much less than this, so a faster model has nothing to gain.
  static constexpr Nanoseconds kLaunchAndWait = 200'000;

  explicit UsageMeter(const Network& network);

  /// Returns whether a trial is due.
  bool add_run(Nanoseconds time);
  bool is_too_fast_for_gpu() const { return shortest_ < kLaunchAndWait; }

 private:
  Nanoseconds compile_time_;
  std::atomic<Nanoseconds> total_ = 0;
  std::atomic<Nanoseconds> shortest_ = INT64_MAX;
};

/// An empty file in the cache folder, which says that a trial of this model chose the GPU. The plan itself is stored
/// under the driver's name, so without this the driver would have to be loaded just to learn that there is none.
class GpuPlanHint {
 public:
  GpuPlanHint(const std::string& folder, const Network& network, std::span<const BackendKind> pins);

  bool exists() const;
  void set(bool chose_gpu) const;

 private:
  /// Empty if there is no folder.
  std::string path_;
};

}  // namespace tandem
