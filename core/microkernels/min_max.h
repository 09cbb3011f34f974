#pragma once

// The contract of the kernels that find the smallest and the largest of some floats, for MinMax.

#include "core/microkernels/kernel_info.h"

namespace tandem {

struct MinMaxKernel : KernelInfo {
  /// Writes the minimum to bounds[0] and the maximum to bounds[1]. `count` is at least 1. NaN is ignored, unless every
  /// value is one.
  void (*find)(const float* values, size_t count, float* bounds);
};

}  // namespace tandem
