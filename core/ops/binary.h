#pragma once

// Binary: add, subtract and multiply. Its rows are line_count() of the output. The types are:
//
//   float      float32 or float16 throughout. A float16 result is the exact one, rounded once.
//   plain      uint8, int16 or int32 throughout, or any mix of uint8 and int16 to int16. The exact result saturates or
//              wraps to the output's type, and is then clamped to the activation_range().
//   quantized  uint8, int8 or symmetric int16 throughout; see QuantizedBinary.

#include "core/ops/signature.h"
#include "core/ops/traversal.h"
#include "core/quantization.h"

namespace tandem {

inline Signature signature_of(const Binary& op) { return {pick_name(op.kind, {"ADD", "SUB", "MUL"}), 2}; }
Status infer(const Binary& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Over the output, with both inputs' strides. On the innermost axis each is 0 or 1.
Traversal broadcast_of(const Operation& operation);

/// With x' = x - zero_point for each input, the output is output_zero_point + rescale(v, output), clamped to `range`:
///
///   add, subtract  v = rescale(a' << left_shift, a) +- rescale(b' << left_shift, b)
///   multiply       v = a' * b'
///
/// v always fits 32 bits, and the exponents of `a` and `b` are never positive.
struct QuantizedBinary {
  int32_t a_zero_point = 0, b_zero_point = 0, output_zero_point = 0;
  int32_t left_shift = 0;
  Multiplier a, b, output;
  IntRange range{};
};

/// QuantizedBinary::left_shift, for elements of this size.
[[gnu::always_inline]] constexpr int32_t sum_left_shift(size_t bytes) { return bytes == 1 ? 20 : 15; }

QuantizedBinary quantized_binary_of(const Operation& operation);

}  // namespace tandem
