#pragma once

// The contract of the elementwise kernels: dense inputs a and b, of which b may be unused, map to a dense output that
// may be either of them. Broadcasting, and counts that are not whole blocks, are the caller's work.

#include "core/microkernels/kernel_info.h"
#include "core/ops/quantize.h"

namespace tandem {

enum class ElementwiseOp : uint8_t {
  // Each three are in BinaryKind's order. The first saturate integers.
  add,
  subtract,
  multiply,
  add_wrap,
  subtract_wrap,
  multiply_wrap,
  add_quantized,
  subtract_quantized,
  multiply_quantized,

  quantize,
  requantize,
  recentre,      ///< Requantizes between equal scales.
  dequantize,    ///< b holds the scales, unless a is float16.
  output_stage,  ///< b holds the biases.
  quantize_min_max,
  dequantize_min_max,
};

struct ElementwiseParams {
  /// For floats.
  Activation activation;
  /// Its input's zero point is a's. Plain integers use only its range.
  Requantization requantization;
  int32_t b_zero_point = 0;
  /// A quantized sum is a' * a_factor +- rescale(b' << left_shift, b_multiplier). In QuantizedBinary, the input with
  /// the larger scale has a multiplier of exactly 1/2, so with that one as `a`, a_factor is +-2^(left_shift - 1).
  int32_t a_factor = 0;
  Multiplier b_multiplier;
  /// quantize divides by the scale. quantize_min_max is (a - offset) * scale, and its inverse offset + a * scale.
  float scale = 1, offset = 0;
};

struct ElementwiseTypes {
  ElementwiseOp op;
  DataType a, b, output;
};

/// No row's block has more elements.
inline constexpr int kLargestElementwiseBlock = 64;

struct ElementwiseKernel : KernelInfo {
  ElementwiseTypes types;
  /// `count` must be a multiple of this power of two.
  int block;
  void (*apply)(const void* a, const void* b, void* output, size_t count, const ElementwiseParams& parameters);
};

}  // namespace tandem
