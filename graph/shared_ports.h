#pragma once

// Runs whose tensors lie in a SharedMemory.

#include <span>
#include <vector>

#include "graph/plan.h"
#include "runtime/shared_region.h"
#include "tandem/tensor.h"

namespace tandem {

/// The regions that one run's tensors lie in.
class SharedPorts {
 public:
  /// Finds them and brings the caches up to date. The outputs' ports start at `first_output`.
  Status begin_run(const SharedRegions& regions, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                   size_t first_output);
  /// Brings the caches up to date for the outputs, and lets the regions go.
  Status end_run();

  /// By port: where a device may use the tensor in place. It is empty if there is no such tensor.
  std::span<const SharedPlace> places() const { return places_; }

 private:
  struct Use {
    std::shared_ptr<SharedRegion> region;
    bool is_written = false;
  };

  std::vector<SharedPlace> places_;
  std::vector<Use> uses_;
};

/// Turns a plan's kernels from a device's copies of the ports to the imported memory itself.
class PortRedirection {
 public:
  PortRedirection() = default;
  /// `bindings` are those of the plan's locations, as they are for copying.
  PortRedirection(const Plan& plan, std::span<const Binding> bindings);

  /// Redirects the ports that can be, and puts the others back.
  void apply(const Plan& plan, std::span<const SharedPlace> places, std::span<Binding> bindings);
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
    bool is_redirected = false;
  };

  std::vector<Port> ports_;
  bool any_redirected_ = false;
};

}  // namespace tandem
