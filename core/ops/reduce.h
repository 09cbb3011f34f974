#pragma once

// The geometry and arithmetic of Reduce. An output row is one index of Reduction::kept's outermost axis. float16 is
// reduced in float32. For integers, let s be the sum of (x - input zero point) over the n reduced values, and r the
// Requantization from the input to the output:
//
//   mean of up to 16 bits   output zero point + rescale(s, divided(r.multiplier, n)), clamped to the type
//   quantized sum           the same, with n taken as 1
//   quantized product       see QuantizedProduct
//   quantized min and max   r(the minimum or maximum)
//   other integers          Sums and products wrap in 64 bits, and a mean then divides toward zero. The output keeps
//                           the low bits.
//
// any and all take bool. Over zero values, a minimum is infinity or the type's largest value, and a maximum the
// opposite; a float mean is NaN, and an integer mean is the zero point. Minima, maxima and their indices ignore NaN.

#include "core/operation.h"
#include "core/ops/traversal.h"
#include "core/quantization.h"

namespace tandem {

/// Output i combines the inputs at kept.offset(i) + reduced.offset(j) for every j. Unless the input has at most one
/// element, exactly one of the two has an innermost stride of 1.
struct Reduction {
  Traversal kept, reduced;
};

inline bool gives_index(ReduceKind kind) { return kind >= ReduceKind::arg_max; }

Reduction reduction_of(const Operation& operation);

/// Infers the type and quantization of an average of up to `count` values, for Reduce and Pool. Fails if an integer sum
/// could exceed 32 bits.
Status infer_average(const TensorInfo& input, int64_t count, TensorInfo& output);

/// multiplier / n, for n >= 1. With k = min(floor(log2 n), 31 + exponent), it is {(mantissa << k) / n, exponent - k}.
Multiplier divided(Multiplier multiplier, int32_t n);

/// How stored integers are reduced: an accumulator begins at `start`, and takes in each value by combine_integers() of
/// this kind, wrapping. arg_max and arg_min have none.
struct IntegerReduce {
  BinaryKind kind;
  int64_t start;
};
IntegerReduce integer_reduce_of(ReduceKind kind, DataType type);

/// The running product of a quantized reduction, as a software float so that every backend gets the same bits. Its
/// value is +-magnitude * 2^(exponent - 31), in units of the output's scale, where the magnitude is 0 or has exactly 31
/// bits. It starts as input scale^n / output scale, and is multiplied by each x - zero point in Reduction::reduced's
/// order.
struct QuantizedProduct {
  int64_t magnitude = 0;
  int64_t exponent = 0;
  bool negative = false;

  /// Drops the bits past the leading 31.
  void multiply(int32_t factor);
  /// Ties away from zero; saturates at 2^30 or more.
  int32_t rounded() const;
};

QuantizedProduct quantized_product_of(const Operation& operation);

}  // namespace tandem
