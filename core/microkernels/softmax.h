#pragma once

// The contract of the softmax micro-kernels, for float32 and 8-bit integers.

#include "core/microkernels/kernel_info.h"
#include "core/ops/softmax.h"

namespace tandem {

/// Scratch is read in blocks of at most this many elements.
inline constexpr int kSoftmaxBlock = 32;

/// The softmax of each of `rows` dense rows of `length` elements.
struct SoftmaxArgs {
  const void* input;
  void* output;
  size_t rows, length;
  float beta;

  // For 8 bits.
  const QuantizedSoftmax* quantized;
  const int32_t* exponentials;
  IntRange range;
  /// Room for `length` values, rounded up to kSoftmaxBlock.
  int32_t* scratch;
};

struct SoftmaxKernel : KernelInfo {
  DataType type;
  void (*softmax)(const SoftmaxArgs& args);
};

}  // namespace tandem
