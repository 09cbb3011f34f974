#pragma once

// The arithmetic of L2Normalize, which every backend must match. It takes float32, uint8, int8 or symmetric int16, and
// an output row is one innermost vector. A quantized row is computed as:
//
//   n      = the sum of (x - input zero point)^2
//   output = normalization_of() applied to x, with its multiplier replaced by divided_by_root(multiplier, n)

#include "core/operation.h"
#include "core/ops/quantize.h"

namespace tandem {

/// A float row is divided by at least this, so that a row of zeros stays zeros.
inline constexpr float kSmallestNorm = 1e-6F;

/// The requantization for a row whose norm is 1. The input's scale cancels, so the multiplier is 1 / the output's
/// scale.
Requantization normalization_of(const Operation& operation);

/// multiplier / sqrt(n), in integers. With k such that n << 2k has 61 or 62 bits, the result is
/// {(mantissa << 30) / floor(sqrt(n << 2k)), exponent + k - 30}, or {0, 0} if n is 0 or that exponent is below -31.
Multiplier divided_by_root(Multiplier multiplier, int64_t n);

}  // namespace tandem
