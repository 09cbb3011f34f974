#pragma once

// The contract of the pooling micro-kernels, which also compute means over any axes.

#include "core/microkernels/kernel_info.h"
#include "core/ops/quantize.h"

namespace tandem {

enum class PoolOp : uint8_t { max, max_with_indices, average, l2 };

/// How a window's sum or maximum becomes an output. It depends on the window's size, so it differs at the borders.
struct PoolOutput {
  // Floats.
  float inverse_count = 1;
  Activation activation;

  /// For integers. In an average, its multiplier includes the division by the window's size.
  Requantization requantization;
  /// If not 0, the sum is divided by this exactly, with ties away from zero, and the multiplier is not used.
  int32_t divisor = 0;
  /// Whether the output has the input's scale and zero point, so that a maximum needs only clamping.
  bool same_quantization = false;
};

/// Output [p][c] combines input[p * pixel_step + c + the sum of t[i] * tap_step[i]], for every t[i] below taps[i].
/// Steps are in elements, and outputs are dense.
struct PoolArgs {
  const void* input;
  /// Any byte from `input` to here may be read.
  const void* input_end;
  /// Outermost first.
  int32_t taps[3], tap_step[3];
  int32_t pixels, pixel_step, channels;

  void* output;
  int32_t* indices;
  /// How many elements may be written from `output` and from `indices`. With more room than outputs, a kernel stores
  /// whole vectors.
  size_t room;
  /// The index to report for input[0].
  int32_t first_index;
  PoolOutput output_params;
};

struct PoolKernel : KernelInfo {
  PoolOp op;
  DataType type;
  /// How many channels the kernel computes at once.
  int block;
  /// Vectorised over the channels.
  void (*across_channels)(const PoolArgs& args);
  /// Vectorised over the innermost taps, for one channel and a tap_step[2] of 1. May be null.
  void (*along_taps)(const PoolArgs& args);
  /// As across_channels, but output [p][c] starts at input[p * pixel_step + 2 * c]. That pools a line of a
  /// single-channel image at a stride of 2. May be null.
  void (*every_other)(const PoolArgs& args);
};

}  // namespace tandem
