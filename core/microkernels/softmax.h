#pragma once

// The contracts of the kernels that look at a whole vector first: softmax, and the bounds for MinMax.

#include "core/microkernels/kernel_info.h"
#include "core/ops/softmax.h"

namespace tandem {

/// Scratch is read in blocks of at most this many elements.
inline constexpr int kSoftmaxBlock = 32;

struct SoftmaxArgs {
  const void* input;
  void* output;
  size_t rows, length;
  float beta;

  // For 8 bits.
  const QuantizedSoftmax* quantized;
  const int32_t* exponentials;
  IntRange range;
  /// For a row's length, rounded up to kSoftmaxBlock.
  int32_t* scratch;
};

struct SoftmaxKernel : KernelInfo {
  DataType type;
  void (*softmax)(const SoftmaxArgs& args);
};

}  // namespace tandem
