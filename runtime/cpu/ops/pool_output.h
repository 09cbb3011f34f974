#pragma once

#include "core/microkernels/pool.h"

namespace tandem {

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
