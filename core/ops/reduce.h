#pragma once

// Reduce. A row of its output is one index of Reduction::kept's outermost axis. An integer mean of n values is
//
//   output zero point + rescale(sum of (x - input zero point), divided(Requantization::multiplier, n))
//
// clamped to the type. float16 is summed in float32.

#include "core/ops/signature.h"
#include "core/ops/traversal.h"
#include "core/quantization.h"

namespace tandem {

/// Output i combines the inputs at kept.offset(i) + reduced.offset(j) for every j. Unless the input has one element,
/// exactly one of the two has an innermost stride of 1.
struct Reduction {
  Traversal kept, reduced;
};

inline Signature signature_of(const Reduce& op) { return {pick_name(op.kind, {"MEAN"})}; }
Status infer(const Reduce& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

Reduction reduction_of(const Operation& operation);
inline int64_t rows_of(const Reduce& /*op*/, const Operation& operation) {
  return reduction_of(operation).kept.axes[0].extent;
}

/// The type and quantization of an average of up to `count` values. Refuses an integer sum that may exceed 32 bits.
Status infer_average(const TensorInfo& input, int64_t count, TensorInfo& output);

/// The factor divided by n >= 1: with k = min(floor(log2 n), 31 + exponent), it is {(mantissa << k) / n, exponent - k}.
Multiplier divided(Multiplier multiplier, int32_t n);

}  // namespace tandem
