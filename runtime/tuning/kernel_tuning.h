#pragma once

// How the kernel tuner reads and changes a backend's choice of kernels.

#include <string>
#include <vector>

#include "core/backend.h"

namespace tandem {

/// Is offered by a backend whose fastest kernels can only be found by timing them. Thread-safe.
class KernelTuning : public Interface {
 public:
  /// Whether the head of the chain was measured on this very device and driver.
  virtual bool is_tuned(Chain chain) const = 0;
  /// Other selections of the same kernel, with different work-group sizes.
  virtual std::vector<Selection> adjustments(const Selection& selection) const = 0;
  /// Makes select() prefer this selection for every chain whose first layer has the same shapes and types.
  virtual void remember(Chain chain, const Selection& selection) = 0;

  /// Adds what has been measured on this device to a tuning file, keeping all else in it.
  virtual Status save_to(const std::string& path) const = 0;
  /// The same for the cache folder's, if there is one. A damaged one is replaced.
  virtual Status save() const = 0;
};

}  // namespace tandem
