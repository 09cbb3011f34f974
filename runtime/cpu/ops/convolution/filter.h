#pragma once

// What the matrix and depthwise routes share: reading a convolution's filter, and finishing its sums.

#include <cstring>
#include <vector>

#include "core/microkernels/requantize.h"
#include "core/ops/convolution.h"

namespace tandem {

/// What makes a value of an 8-bit type the same-ranked value of uint8, or of int8.
inline uint8_t flip_to(DataType from, bool to_unsigned) { return (from == DataType::u8) == to_unsigned ? 0 : 0x80; }

/// The byte that a tensor's real zeros are made of.
inline std::byte zero_byte(const TensorInfo& info) { return static_cast<std::byte>(info.quantization.zero_point()); }

/// The tensor's zero point once it is flipped.
int32_t flipped_zero_point(const TensorInfo& info, bool to_unsigned);

/// Whether the filter and any bias are constants, so that they are packed once.
inline bool has_constant_filter(const Operation& operation) {
  return operation.is_constant(kFilterInput) && (!operation.has_input(kBiasInput) || operation.is_constant(kBiasInput));
}

struct FilterValues {
  const void* filter;
  const void* bias;
};

/// Everything that packing needs but the values, which may arrive only with a run.
struct FilterFacts {
  explicit FilterFacts(const Operation& operation);

  /// A float's bits, or an int32 to be summed with wrap-around.
  uint32_t bias_bits(FilterValues values, size_t channel) const;
  WideScale wide_scale(FilterValues values, size_t channel) const;
  /// A packed channel's bias, and what follows its weights.
  size_t bias_bytes() const { return arithmetic == ConvArithmetic::f16 ? 2 : 4; }
  size_t scale_bytes() const;

  Convolution conv;
  ConvArithmetic arithmetic;
  DataType type;
  /// `none` if there is no bias.
  DataType bias_type;
  Quantization quantization;
  /// As int8.
  int32_t zero_point = 0;
  /// For each output channel. A zero mantissa has a negative exponent, so that it does not force general rounding.
  std::vector<Multiplier> multipliers;
  OutputParams output_params{};
};

}  // namespace tandem
