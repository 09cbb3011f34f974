#pragma once

// Softmax, of float32, uint8 or int8. A row of its output is one innermost vector. In 8 bits, for each row:
//
//   t      = exponentials[the row's largest x - x]
//   output = zero_point + rescale(t, row_multiplier(sum of every t, in 64 bits)), clamped to the type

#include <array>

#include "core/ops/signature.h"
#include "core/quantization.h"

namespace tandem {

inline Signature signature_of(const Softmax& /*op*/) { return {"SOFTMAX"}; }
/// A quantized output defaults to a scale of 1/256, with 0 at the type's lowest value.
Status infer(const Softmax& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
inline int64_t rows_of(const Softmax& /*op*/, const Operation& operation) {
  return operation.output().shape.elements(0, operation.output().shape.rank() - 1);
}

struct QuantizedSoftmax {
  /// Entry d is 2^30 exp(-beta * input scale * d), rounded.
  std::array<int32_t, 256> exponentials{};
  /// 1 / the output's scale.
  Multiplier inverse_scale;
  int32_t zero_point = 0;

  /// inverse_scale / sum, for a sum of at least 2^30. With k = floor(log2 sum), it is
  /// {(mantissa << 30) / (sum >> (k - 30)), exponent - k}, or {0, 0} if that exponent is below -31.
  Multiplier row_multiplier(int64_t sum) const;
};

QuantizedSoftmax quantized_softmax_of(const Operation& operation);

}  // namespace tandem
