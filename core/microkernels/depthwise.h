#pragma once

// The contract of the depthwise kernels. A call computes one line of outputs, a block of channels at a time.
//
// The last block ends with the channels, overlapping its neighbour. With fewer channels than a block, a kernel reads
// and writes whole blocks regardless, from left to right, and the caller must leave room.
//
// Each block is packed as below, where `group` vertically adjacent taps share a lane, as one dot product takes them:
//
//   biases [channels]
//   for each filter column, for each group of rows: weights [channels][group], and with `offsets` one more vector
//   for 8 bits, mantissas [channels], exponents [channels]; for int16, WideScale [channels]

#include <cstddef>
#include <cstdint>

#include "core/microkernels/requantize.h"

namespace tandem {

struct DepthwiseArgs {
  /// The input line under each row of the filter, a line of real zeros for padding, and then any line, to fill a group.
  const std::byte* const* lines;
  /// In bytes along a line. Taps outside [0, line_bytes) are padding.
  ptrdiff_t first_tap, tap_step, input_step;
  size_t line_bytes;
  int filter_height, filter_width;
  int channels;
  /// A block of real zeros.
  const std::byte* padding;
  /// For 8 bits: what gives the input the signedness that the kernel multiplies.
  uint8_t flip;

  const std::byte* weights;
  size_t block_bytes;

  std::byte* output;
  size_t output_step;
  int outputs;
  OutputParams output_params;
};

enum class DepthwiseWeights : uint8_t {
  f32,
  f16,
  wide,        ///< As int16, for an int16 input. Sums have 32 bits, so there may be at most kMostWideTaps.
  i8,          ///< For a filter that is symmetric as int8.
  i8_offsets,  ///< As int8, followed by a vector that holds minus the zero point for each tap.
  i16,         ///< Less the zero point.
};

inline constexpr int kMostWideTaps = 511;

struct DepthwiseLayout {
  DepthwiseWeights weights;
  int channels;  ///< In a block.
  int taps_per_lane;
  bool unsigned_input;
  /// Whether it applies DepthwiseArgs::flip; if not, the input's signedness must already match.
  bool flips;
  /// Whether channels are packed as x86 unpacks them: vector v holds the v-th four of every sixteen.
  bool interleaved;
  int exponent_bias;
};

struct DepthwiseKernel : KernelInfo {
  DepthwiseLayout layout;
  /// The square filter and the stride along a line that it is made for, where input_step is stride * tap_step.
  /// Both are 0 in a kernel that takes any.
  int size, stride;
  void (*convolve)(const DepthwiseArgs& args);
  /// For f32: as GemmKernel::expand, with a tap for each step of depth.
  void (*expand)(const std::byte* hybrid_block, int taps, std::byte* block);
};

}  // namespace tandem
