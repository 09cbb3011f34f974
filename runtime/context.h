#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/backend.h"
#include "runtime/imported_region.h"
#include "runtime/log.h"
#include "runtime/measurement_gate.h"
#include "runtime/os/fork.h"
#include "runtime/tuning/tuning_table.h"
#include "tandem/context.h"

namespace tandem {

/// A GPU backend, and what tells its device and driver from any other.
struct Gpu {
  std::unique_ptr<Backend> backend;
  std::string identity;
};

/// The best device of a driver.
Result<Gpu> open_gpu(const struct OpenClOptions& options);

/// The backends behind a Context.
class ContextState {
 public:
  using GpuOpener = std::function<Result<Gpu>()>;

  /// With an `opener`, that stands in for the installed driver.
  explicit ContextState(ContextOptions options, GpuOpener opener = nullptr);

  /// Opens the backend on first use, which never holds up a call for another one. `automatic` gives the CPU.
  Result<Backend*> backend(BackendKind kind);
  /// Names the CPU, the thread count and the GPU, which must be open. Costs hold for one identity.
  std::string identity() const;
  /// Empty if nothing is to be kept.
  const std::string& cache_dir() const { return options_.cache_dir; }
  /// Reads ContextOptions::tuning, before the GPU is opened.
  Status read_tuning();
  Log& log() { return log_; }
  MeasurementGate& measurement_gate() { return turns_; }
  ImportedRegions& imported_regions() { return imported_regions_; }

 private:
  ContextOptions options_;
  Log log_;
  TuningTable tuning_;
  GpuOpener open_gpu_;
  std::string gpu_identity_;
  MeasurementGate turns_;
  ImportedRegions imported_regions_;
  ForkSafeMutex opening_host_;
  /// This one is held for too long for fork() to wait for it. A child never gets past claim_driver() to take it.
  std::mutex opening_gpu_;
  std::unique_ptr<Backend> cpu_;
  std::unique_ptr<Backend> gpu_;
  std::unique_ptr<Backend> reference_;
};

}  // namespace tandem
