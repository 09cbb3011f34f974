#pragma once

// The integer arithmetic of Softmax, which every backend must match. Softmax takes float32, uint8, int8 or int16, and
// an output row is one innermost vector. Each quantized row is computed from the members of QuantizedSoftmax:
//
//   d           = the row's largest x, minus x
//   sum         = the total of exponential(d) over the row, in 64 bits
//   softmax     = zero_point + rescale(exponential(d), row_multiplier(sum))
//   log softmax = zero_point - ((rescale(d, distance_steps) + row_logarithm(sum) + 128) >> 8), in 64 bits
//
// The result is clamped to the type.

#include <array>

#include "core/operation.h"
#include "core/quantization.h"

namespace tandem {

struct QuantizedSoftmax {
  /// Entry d is 2^30 exp(-beta * input scale * d), rounded.
  std::array<int32_t, 256> exponentials{};
  /// The same for a distance of 256 d. Only int16 has such distances, and multiplies an entry from each table.
  std::array<int32_t, 256> coarse_exponentials{};
  /// 1 / the output's scale.
  Multiplier inverse_scale;
  int32_t zero_point = 0;
  /// For log softmax. They convert a distance d, and a base-2 logarithm with 20 fraction bits, to units of 1/256 of the
  /// output's scale.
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
