#pragma once

// L2Normalize, of float32, uint8, int8 or symmetric int16. A row of its output is one innermost vector. In integers,
// each row goes through normalization_of(), with its multiplier divided_by_root() of the row's sum of (x - zero
// point)^2.

#include "core/ops/quantize.h"
#include "core/ops/schema.h"

namespace tandem {

inline constexpr float kSmallestNorm = 1e-6F;

inline OpSchema schema_of(const L2Normalize& /*op*/) { return {"L2_NORMALIZATION"}; }
/// A quantized output by default spreads [-1, 1) over its type.
Status infer(const L2Normalize& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
inline int64_t rows_of(const L2Normalize& /*op*/, const Operation& operation) {
  return operation.output().shape.elements(0, operation.output().shape.rank() - 1);
}

/// Its multiplier is 1 / the output's scale.
Requantization normalization_of(const Operation& operation);

/// The factor divided by sqrt(n). With k such that n << 2k has 61 or 62 bits, it is {(mantissa << 30) /
/// floor(sqrt(n << 2k)), exponent + k - 30}, or {0, 0} if n is 0 or that exponent is below -31.
Multiplier divided_by_root(Multiplier multiplier, int64_t n);

}  // namespace tandem
