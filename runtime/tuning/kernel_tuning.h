#pragma once

#include <string>
#include <vector>

#include "core/backend.h"

namespace tandem {

/// A tuner's dealings with a backend whose fastest kernels must be found by trial. Thread-safe.
class KernelTuning : public Interface {
 public:
  /// Whether the head of the chain was measured on this very device and driver.
  virtual bool is_tuned(Chain chain) const = 0;
  /// The same kernel with other launch sizes.
  virtual std::vector<Selection> adjustments(const Selection& selection) const = 0;
  /// Makes this the first choice for every chain with such a head.
  virtual void remember(Chain chain, const Selection& selection) = 0;

  /// Adds what has been measured on this device to a tuning file, keeping all else in it.
  virtual Status save_to(const std::string& path) const = 0;
  /// The same for the cache folder's, if there is one. A damaged one is replaced.
  virtual Status save() const = 0;
};

}  // namespace tandem
