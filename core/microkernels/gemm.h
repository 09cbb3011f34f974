#pragma once

// The contract of the matrix-multiplication (GEMM) micro-kernels behind convolution and fully connected layers. A row
// is an output pixel, a column is an output channel, and depth runs over the filter's taps and input channels.
//
// Weights are packed in blocks of Tile::cols columns, and the last block is filled out with zeros. A block is:
//
//   biases [cols], weights [depth / Tile::depth][cols][Tile::depth], scales
//
// Float layers have no scales. 8-bit layers have mantissas [cols] and then exponents [cols], and int16 layers have
// WideScale [cols]. An int16 weight is split into two int8 parts, as 256 * high + low + 128, and all of a block's high
// parts come before its low ones.

#include <cstddef>
#include <cstdint>

#include "core/microkernels/requantize.h"

namespace tandem {

/// The element type in which a kernel's instructions need the input. An 8-bit tensor of another type is converted
/// first, by GemmKernel::convert.
enum class InputForm : uint8_t {
  f32,
  f16,
  i8,
  u8,
  i16,   ///< An 8-bit tensor as uint8, widened to int16.
  wide,  ///< An int16 tensor.
};

/// An entry of GemmArgs::offsets for a tap outside the input.
inline constexpr int32_t kPaddingTap = -1;

/// One call computes `rows` by `cols` outputs. Strides are in bytes.
struct GemmArgs {
  const std::byte* input;
  /// Without `offsets`, row r is the `depth` elements at input + r * input_stride.
  size_t input_stride;
  /// If not null, an indirection table [rows][taps]: the byte offset from `input` of each tap of each row.
  const int32_t* offsets;
  /// `depth` elements of the input's zero point, which a kPaddingTap reads.
  const std::byte* padding;
  int taps;
  /// The elements in each tap. A multiple of Tile::depth.
  int depth;

  const std::byte* weights;
  size_t block_bytes;
  bool has_int16_weights;
  /// For 8 bits, if not null: a value to add to every sum of each row, which corrects for the filter's zero point.
  const int32_t* row_terms;
  /// For floats, if not null: laid out as the output, and added to it before the clamp.
  const std::byte* residual;
  /// For floats, if not null: PReLU's slope for each column, padded to a whole block. It applies after the residual.
  const std::byte* slopes;
  /// Promises that no slope is 0 or above 1. PReLU is then max(x, x * slope), which is cheaper.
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
  /// The XOR mask that maps the input to uint8 and keeps the order: 0x80 for int8, 0 for uint8.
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

/// The rows and columns whose sums a kernel keeps in registers, and the depth that one instruction multiplies.
struct Tile {
  int rows, cols, depth;
};

struct GemmKernel : KernelInfo {
  InputForm form;
  Tile tile;
  /// Added to each packed exponent. See GenericRequantize::kExponentBias.
  int exponent_bias;
  void (*multiply)(const GemmArgs& args);
  /// For 8 bits.
  void (*convert)(const ConvertArgs& args);
  /// For float32 kernels, on layers with int8 weights: dequantizes a block of biases [cols], int8 weights [depth][cols]
  /// and float scales [cols] into an ordinary block. It may write kConvertSlack bytes past that.
  void (*expand)(const std::byte* hybrid_block, int depth, std::byte* block);
};

}  // namespace tandem
