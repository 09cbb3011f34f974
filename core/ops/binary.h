#pragma once

// Binary and Select. Their rows are line_count() of the output. Binary's types are:
//
//   float      float32 or float16 throughout, by combine_reals(). A float16 result is the float32 one, rounded once.
//   plain      any integer type throughout, by combine_integers(); add, subtract and multiply also take any mix of
//   uint8
//              and int16 to int16. The result saturates or wraps to the output's type, and is clamped to
//              plain_bounds().
//   quantized  uint8, int8 or symmetric int16 throughout, but for power and the floor kinds; see QuantizedBinary.
//   bool       equal, not_equal and the logical kinds, which take nothing else.
//
// Comparisons give bool, and take no activation. Select moves elements of any type, all quantized alike.

#include "core/ops/schema.h"
#include "core/ops/traversal.h"
#include "core/quantization.h"

namespace tandem {

OpSchema schema_of(const Binary& op);
inline OpSchema schema_of(const Select& /*op*/) { return {"SELECT", 3}; }
Status infer(const Binary& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Select& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

[[gnu::always_inline]] constexpr bool gives_bool(BinaryKind kind) { return kind >= BinaryKind::equal; }

/// Over the output, with every input's strides. On the innermost axis each is 0 or 1.
Traversal broadcast_of(const Operation& operation);

/// Before the activation; truth is 1. floor_modulo has b's sign. maximum and minimum prefer a number to NaN.
float combine_reals(BinaryKind kind, float a, float b);
/// The exact result, saturated or wrapped to 64 bits. divide rounds toward zero, as does a negative power, and whatever
/// divides by zero gives 0.
int64_t combine_integers(BinaryKind kind, Overflow overflow, int64_t a, int64_t b);

/// With x' = x - zero_point for each input, the output is output_zero_point + rescale(v, output), clamped to `range`:
///
///   multiply   v = a' * b'
///   prelu      v = a' * b' where a' < 0; elsewhere v = a', and `a` takes the place of `output`
///   divide     v = (a' << left_shift) / b', toward zero, or 0 where b' is 0
///   the rest   v = combine_integers() of rescale(a' << left_shift, a) and rescale(b' << left_shift, b)
///
/// A comparison's output is v itself. v always fits 32 bits, and but for prelu the exponents of `a` and `b` are never
/// positive.
struct QuantizedBinary {
  int32_t a_zero_point = 0, b_zero_point = 0, output_zero_point = 0;
  int32_t left_shift = 0;
  Multiplier a, b, output;
  IntRange range{};

  int32_t operator()(BinaryKind kind, int32_t x, int32_t y) const;
};

/// QuantizedBinary::left_shift of all but divide and squared_difference, for elements of this size.
[[gnu::always_inline]] constexpr int32_t sum_left_shift(size_t bytes) { return bytes == 1 ? 20 : 15; }

QuantizedBinary quantized_binary_of(const Operation& operation);

}  // namespace tandem
