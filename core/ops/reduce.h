#pragma once

// Reduce. A row of its output is one index of Reduction::kept's outermost axis. float16 is reduced in float32. With s
// the sum of (x - input zero point) over n values, and r the Requantization from the input to the output:
//
//   mean of up to 16 bits   output zero point + rescale(s, divided(r.multiplier, n)), clamped to the type
//   quantized sum           the same with an n of 1
//   quantized product       see QuantizedProduct
//   quantized extremes      r(the extreme)
//   other integers          sums and products wrap in 64 bits, a mean then divides toward zero, and the low bits are
//   kept
//
// any and all take bool. Over no values, the extremes start from infinity or the type's far end, a float mean is NaN
// and an integer one is real zero. The extremes and their indices prefer any number to NaN.

#include "core/ops/schema.h"
#include "core/ops/traversal.h"
#include "core/quantization.h"

namespace tandem {

/// Output i combines the inputs at kept.offset(i) + reduced.offset(j) for every j. Unless the input has at most one
/// element, exactly one of the two has an innermost stride of 1.
struct Reduction {
  Traversal kept, reduced;
};

inline bool gives_index(ReduceKind kind) { return kind >= ReduceKind::arg_max; }

OpSchema schema_of(const Reduce& op);
Status infer(const Reduce& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

Reduction reduction_of(const Operation& operation);
inline int64_t rows_of(const Reduce& /*op*/, const Operation& operation) {
  return reduction_of(operation).kept.axes[0].extent;
}

/// The type and quantization of an average of up to `count` values. Refuses an integer sum that may exceed 32 bits.
Status infer_average(const TensorInfo& input, int64_t count, TensorInfo& output);

/// The factor divided by n >= 1: with k = min(floor(log2 n), 31 + exponent), it is {(mantissa << k) / n, exponent - k}.
Multiplier divided(Multiplier multiplier, int32_t n);

/// How a kind that gives no index takes in stored integers: by combine_integers(), wrapping, from `start`.
struct IntegerReduce {
  BinaryKind kind;
  int64_t start;
};
IntegerReduce integer_fold_of(ReduceKind kind, DataType type);

/// A product of real values in steps of the output: +-magnitude * 2^(exponent - 31), with 31 bits of magnitude or none.
/// It starts as input scale^n / output scale, and takes in each x - zero point in the order of Reduction::reduced.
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
