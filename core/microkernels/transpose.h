#pragma once

// The contract of the matrix-transpose micro-kernels behind Permute. Memory need not be aligned.

#include <cstddef>

#include "core/microkernels/kernel_info.h"

namespace tandem {

/// Element [r][c] of the input becomes element [c][r] of the output. Pitches are in bytes.
struct TransposeArgs {
  const std::byte* input;
  size_t input_pitch;
  std::byte* output;
  size_t output_pitch;
  size_t rows, columns;
};

struct TransposeKernel : KernelInfo {
  /// For elements of 1, 2, 4 and 8 bytes.
  void (*transpose[4])(const TransposeArgs& args);
};

}  // namespace tandem
