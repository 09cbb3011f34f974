#pragma once

// Unary and Cast. Their rows are line_count() of the output. Unary's output has its input's type:
//
//   float      every kind but logical_not. float16 is computed in float32.
//   quantized  the same kinds, in uint8, int8 or int16. identity is a Requantization, leaky_relu and 8-bit hard_swish
//              round as TensorFlow Lite's, and the rest are quantize_value() of unary_real(). See unary_table().
//   plain      identity, abs, negate, sign and square, which wrap and are then clamped to plain_bounds().
//   bool       logical_not.
//
// Cast takes any real type to any, whatever their quantization. An integer goes to float16 through float32. NaN becomes
// the integer 0, and anything but zero is true.

#include "core/lookup_table.h"
#include "core/ops/schema.h"

namespace tandem {

OpSchema schema_of(const Unary& op);
inline OpSchema schema_of(const Cast& /*op*/) { return {"CAST"}; }

Status infer(const Unary& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Cast& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// With the activation. NaN always gives NaN, and gelu and hard_swish of minus infinity are 0.
double unary_real(const Unary& op, double x);
/// From a stored value to a stored value.
int64_t unary_integer(const Unary& op, int64_t x, const TensorInfo& input, const TensorInfo& output);
/// Of unary_integer(), for any type of up to 16 bits that is not float.
LookupTable unary_table(const Operation& operation);

}  // namespace tandem
