#pragma once

// What the matrix and depthwise routes share: reading a convolution's filter, and finishing its sums.

#include <cstring>
#include <vector>

#include "core/kernels/finish.h"
#include "core/ops/convolution.h"

namespace tandem {

/// What makes a value of an 8-bit type the same-ranked value of uint8, or of int8.
inline uint8_t flip_to(DataType from, bool to_unsigned) { return (from == DataType::u8) == to_unsigned ? 0 : 0x80; }

/// The tensor's zero point once it is flipped.
int32_t flipped_zero_point(const TensorInfo& info, bool to_unsigned);

/// Whether the filter and any bias are constants, so that they are packed once.
inline bool has_constant_filter(const Operation& operation) {
  return operation.is_constant(kFilterInput) && (!operation.has_input(kBiasInput) || operation.is_constant(kBiasInput));
}

/// Everything that packing needs but the values, which may arrive only with a run.
struct FilterFacts {
  explicit FilterFacts(const Operation& operation);

  bool is_float() const { return type == DataType::f32; }

  Convolution conv;
  DataType type;
  bool has_bias;
  /// As int8.
  int32_t zero_point = 0;
  /// For each output channel. A zero mantissa has a negative exponent, so that it does not force general rounding.
  std::vector<Multiplier> multipliers;
  Finish finish{};
};

struct FilterValues {
  const void* filter;
  /// Null if there is none.
  const void* bias;

  /// A float's bits, or an integer to be summed with wrap-around.
  uint32_t bias_bits(size_t channel) const {
    uint32_t bits = 0;
    if (bias != nullptr) std::memcpy(&bits, static_cast<const uint32_t*>(bias) + channel, sizeof bits);
    return bits;
  }
};

}  // namespace tandem
