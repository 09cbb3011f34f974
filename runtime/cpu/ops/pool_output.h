#pragma once

#include "core/microkernels/pool.h"

namespace tandem {

/// Works out a PoolFinish for each size of window.
class PoolFinisher {
 public:
  /// For a Pool or a Reduce.
  explicit PoolFinisher(const Operation& operation);

  /// For a window with this many cells inside the input, and this divisor.
  PoolFinish operator()(int32_t cells, double divisor) const;

 private:
  PoolFinish base_;
  DataType type_;
  bool averages_ = true;
};

}  // namespace tandem
