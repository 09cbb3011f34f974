#pragma once

// The contract of the matrix kernels behind convolution and fully connected layers. A row is an output pixel, a column
// an output channel, and depth runs over the filter's taps and input channels.
//
// Weights are packed in blocks of Tile::cols columns, the last filled out with zeros:
//
//   biases [cols], weights [depth / Tile::depth][cols][Tile::depth], scales
//
// Floats have no scales. Those of 8 bits are mantissas [cols], exponents [cols], and those of int16 WideScale [cols].
// An int16 weight is 256 high + low + 128, with both parts in int8: all of a block's high parts precede its low ones.

#include <cstddef>
#include <cstdint>

#include "core/microkernels/requantize.h"

namespace tandem {

/// The elements that a kernel's instructions multiply the weights by. An 8-bit tensor in another form is converted.
enum class InputForm : uint8_t {
  f32,
  f16,
  i8,
  u8,
  i16,   ///< Holding uint8's values.
  wide,  ///< An int16 tensor's own.
};

/// An entry of GemmArgs::offsets for a tap outside the input.
inline constexpr int32_t kPaddingTap = -1;

struct GemmArgs {
  const std::byte* input;
  /// Row r is at input + r * input_stride, and has one tap...
  size_t input_stride;
  /// ...unless there is a table of [rows][taps] byte offsets from `input`.
  const int32_t* offsets;
  /// A tap's worth of real zeros.
  const std::byte* padding;
  int taps;
  /// Of each tap; a multiple of Tile::depth.
  int depth;

  const std::byte* weights;
  size_t block_bytes;
  bool has_int16_weights;
  /// For int8, if not null: a value for each row, added to its sums.
  const int32_t* row_terms;
  /// For floats, if not null: laid out as the output, and added to it before the clamp.
  const std::byte* residual;
  /// For floats, if not null: what each column's negative results are then multiplied by, up to a whole block.
  const std::byte* slopes;
  /// That no slope is 0 or above 1, so that a result is the larger of itself and its product.
  bool has_gentle_slopes;

  std::byte* output;
  size_t output_stride;
  int rows, cols;
  OutputParams output_params;
};

/// Rewrites rows of 8-bit values in a kernel's InputForm.
struct ConvertArgs {
  const uint8_t* input;
  size_t input_stride;
  /// Reads may go on past a row, up to here.
  const uint8_t* input_end;
  /// Makes the input uint8.
  uint8_t flip;
  /// Writes may go on past a row by up to kConvertSlack.
  std::byte* output;
  size_t output_stride;
  int rows, depth;
  /// If not null, receives row_factor times the sum of each row as uint8.
  int32_t* row_terms;
  int32_t row_factor;
};
inline constexpr size_t kConvertSlack = 192;

struct Tile {
  int rows, cols, depth;
};

struct GemmKernel : KernelInfo {
  InputForm form;
  Tile tile;
  int exponent_bias;
  void (*multiply)(const GemmArgs& args);
  /// For 8 bits.
  void (*convert)(const ConvertArgs& args);
  /// For f32: makes a block from one that holds biases [cols], int8 weights [depth][cols] and float scales [cols].
  void (*expand)(const std::byte* hybrid_block, int depth, std::byte* block);
};

}  // namespace tandem
