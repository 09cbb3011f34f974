#pragma once

// The integer arithmetic that every backend must reproduce bit for bit. docs/arithmetic.md derives it.

#include <cstdint>

#include "core/tensor_info.h"
#include "tandem/ops.h"

namespace tandem {

/// A real factor, held as mantissa * 2^(exponent - 31).
struct Multiplier {
  int32_t mantissa = 0;  ///< Not negative.
  int32_t exponent = 0;  ///< From -31 to 31.
};

/// For a factor that is not negative. One below 2^-32 becomes zero, and one of 2^31 or more saturates.
Multiplier to_multiplier(double factor);

/// x times the factor: a saturating left shift, a doubling high product that rounds ties upward, and a right shift that
/// rounds ties away from zero.
int32_t rescale(int32_t x, Multiplier multiplier);

/// The stored value nearest to `real`, dividing in float32 and rounding ties away from zero, clamped to the type.
/// NaN gives the zero point.
int32_t quantize_value(float real, const TensorInfo& info);

/// The stored values that an integer output may take under an activation.
IntRange activation_range(const Activation& activation, const TensorInfo& output);

}  // namespace tandem
