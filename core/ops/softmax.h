#pragma once

// Softmax, of float32, uint8, int8 or int16. A row of its output is one innermost vector. In integers, for each row:
//
//   d       = the row's largest x - x
//   sum     = the total of every exponential(d), in 64 bits
//   softmax = zero_point + rescale(exponential(d), row_multiplier(sum))
//   its log = zero_point - ((rescale(d, distance_steps) + row_logarithm(sum) + 128) >> 8), in 64 bits
//
// Both are clamped to the type.

#include <array>

#include "core/ops/schema.h"
#include "core/quantization.h"

namespace tandem {

inline OpSchema schema_of(const Softmax& op) { return {op.log ? "LOG_SOFTMAX" : "SOFTMAX"}; }
/// A quantized output by default spreads [0, 1), or for the logarithm (-16, 0], over 8 bits or one sign of int16.
Status infer(const Softmax& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
inline int64_t rows_of(const Softmax& /*op*/, const Operation& operation) {
  return operation.output().shape.elements(0, operation.output().shape.rank() - 1);
}

struct QuantizedSoftmax {
  /// Entry d is 2^30 exp(-beta * input scale * d), rounded.
  std::array<int32_t, 256> exponentials{};
  /// Entry d is for a distance of 256 d, which only int16 reaches.
  std::array<int32_t, 256> coarse_exponentials{};
  /// 1 / the output's scale.
  Multiplier inverse_scale;
  int32_t zero_point = 0;
  /// To 1/256 of an output step, from a distance and from a base-2 logarithm with 20 fractional bits.
  Multiplier distance_steps, logarithm_steps;

  /// In 8 bits, this is exponentials[distance].
  int32_t exponential(int32_t distance) const {
    const int64_t product = int64_t{coarse_exponentials[distance >> 8]} * exponentials[distance & 255];
    return static_cast<int32_t>((product + (1 << 29)) >> 30);
  }
  /// rescale(log2(sum / 2^30), logarithm_steps). Each fractional bit comes from squaring the leading 31 bits.
  int32_t row_logarithm(int64_t sum) const;
  /// inverse_scale / sum, for a sum of at least 2^30. With k = floor(log2 sum), it is
  /// {(mantissa << 30) / (sum >> (k - 30)), exponent - k}, or {0, 0} if that exponent is below -31.
  Multiplier row_multiplier(int64_t sum) const;
};

QuantizedSoftmax quantized_softmax_of(const Operation& operation);

}  // namespace tandem
