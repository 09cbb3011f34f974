#pragma once

// What Pool and the mean of Reduce share: filling in the arguments of the pooling micro-kernels.

#include "core/microkernels/pool.h"
#include "core/ops/traversal.h"

namespace tandem {

/// Sets the window that each output combines. `taps` has at most three axes. That covers every reduction too, whose
/// reduced axes alternate with kept ones.
void set_taps(PoolArgs& args, const Traversal& taps);

/// Works out the PoolOutput for each size of window, which varies at the image's borders.
class PoolOutputParams {
 public:
  /// For a Pool or a Reduce.
  explicit PoolOutputParams(const Operation& operation);

  /// For a window that has `cells` positions inside the input, and whose sum an average divides by `divisor`.
  PoolOutput operator()(int32_t cells, double divisor) const;

 private:
  PoolOutput base_;
  DataType type_;
  bool averages_ = true;
};

}  // namespace tandem
