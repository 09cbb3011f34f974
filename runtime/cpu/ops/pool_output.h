#pragma once

#include "core/microkernels/pool.h"
#include "core/ops/traversal.h"

namespace tandem {

/// Sets the window that each output combines. `taps` has at most three axes. That covers every reduction too, whose
/// reduced axes alternate with kept ones.
void set_taps(PoolArgs& args, const Traversal& taps);

/// Works out a PoolOutput for each size of window.
class PoolOutputParams {
 public:
  /// For a Pool or a Reduce.
  explicit PoolOutputParams(const Operation& operation);

  /// For a window with this many cells inside the input, and this divisor.
  PoolOutput operator()(int32_t cells, double divisor) const;

 private:
  PoolOutput base_;
  DataType type_;
  bool averages_ = true;
};

}  // namespace tandem
