#pragma once

// Inputs and outputs that lie in a SharedMemory, such as a camera's frames. The GPU imports that memory and uses it in
// place, which saves an upload or a download. ImportedIo follows one run's use of such memory, and PortRedirection
// points the GPU's kernels at it.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/planner/plan.h"
#include "runtime/imported_region.h"
#include "tandem/tensor.h"

namespace tandem {

/// The regions that one run's tensors lie in. A device may use a region that the run only reads alongside the host, and
/// a region that the run writes only if the host uses none of the run's tensors there.
class ImportedIo {
 public:
  /// For a pipeline's runner. `finish_queued` ends the run that its thread has left on a device, which may be what the
  /// next run has to wait for.
  void serve_pipeline(std::function<void()> finish_queued) { finish_queued_ = std::move(finish_queued); }

  /// Finds the regions, waits until the host may touch them, and brings the caches up to date. The outputs' ports start
  /// at `first_output`.
  Status begin_run(const ImportedRegions& regions, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   size_t first_output);
  /// Brings the caches up to date for the outputs. From then until end_run(), the host may read all the run's tensors.
  Status synchronize_outputs();
  /// Lets the regions go.
  void end_run();

  bool is_empty() const { return uses_.empty(); }
  /// Must come before any lend().
  void note_host_use(size_t port);
  /// Where `device` finds the port's tensor for the rest of the run, or nothing if it must be given a copy.
  std::optional<Binding> lend(size_t port, Backend& device);

 private:
  struct Use {
    std::shared_ptr<ImportedRegion> region;
    /// Of the first tensor, and of all together.
    size_t offset = 0, bytes = 0;
    bool is_written = false;
    bool host_uses_it = false;
  };
  struct Place {
    /// In `uses_`, if the tensor lies where a device could use it.
    std::optional<size_t> use;
    size_t offset = 0;
  };

  void add_tensor(const Tensor& tensor, bool is_output, Place& place);

  std::function<void()> finish_queued_;
  /// By port.
  std::vector<Place> places_;
  std::vector<Use> uses_;
  /// One for each use. After `uses_`, which keeps their regions alive.
  std::vector<std::optional<ImportedRegion::Visit>> visits_;
  /// The regions of one tensor. A member, so that a run need not allocate.
  std::vector<std::shared_ptr<ImportedRegion>> found_;
};

/// Rebinds a plan's GPU kernels from their own copies of the inputs and outputs to the imported memory.
class PortRedirection {
 public:
  PortRedirection() = default;
  /// `bindings` are those of the plan's locations, as they are for copying.
  PortRedirection(const Plan& plan, std::span<const Binding> bindings);

  /// Redirects the ports that can be, and puts the others back. `io` may be null.
  void apply(const Plan& plan, ImportedIo* io, std::span<Binding> bindings);
  /// Whether copying to or from a device's location is to be left out.
  bool skips(const Location& copy) const { return copy.port != kAbsent && ports_[copy.port].is_redirected; }

 private:
  struct Place {
    size_t location;
    Binding copy;
  };
  struct Port {
    /// Empty if the port cannot be redirected.
    std::vector<Place> places;
    /// The offset of the device's copy.
    size_t start = SIZE_MAX;
    /// Other than by copying it to or from `places`.
    bool host_uses_it = false;
    bool is_redirected = false;
  };

  std::vector<Port> ports_;
  bool may_be_redirected_ = false;
};

}  // namespace tandem
