#pragma once

// The contract of the kernels that combine many inputs into each output, for pooling and for reductions.

#include "core/microkernels/kernel_info.h"
#include "core/ops/quantize.h"

namespace tandem {

enum class PoolOp : uint8_t { max, max_with_indices, average, l2 };

/// How what a window gathered becomes an output.
struct PoolOutput {
  // Floats.
  float inverse_count = 1;
  Activation activation;

  /// Takes a sum or a maximum of stored integers to the output.
  Requantization requantization;
  /// If not 0, an exact division that rounds ties away from zero takes the multiplier's place.
  int32_t divisor = 0;
  /// Whether a Pool keeps its quantization, so that a maximum needs only its clamp.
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
  /// How many elements may be written at each of the two, if more than the outputs.
  size_t room;
  /// The index to report for input[0].
  int32_t first_index;
  PoolOutput output_params;
};

struct PoolKernel : KernelInfo {
  PoolOp op;
  DataType type;
  /// The channels that cost as much as one.
  int block;
  /// With lanes across the channels.
  void (*across_channels)(const PoolArgs& args);
  /// With lanes along the innermost taps, for one channel and a tap_step[2] of 1. May be null.
  void (*along_taps)(const PoolArgs& args);
  /// As across_channels, but output [p][c] starts at input[p * pixel_step + 2 * c]: a plane at a stride of 2. May be
  /// null.
  void (*every_other)(const PoolArgs& args);
};

}  // namespace tandem
