#pragma once

// Pool, in two or three dimensions and either layout. A row of its outputs is one line of one Pooling::batch item.
//
// For integers, with n = the window's divisor and s = the sum of (x - input zero point) over its cells in the input:
//
//   max                           requantize(the largest x)
//   average, equal quantization   away((s + n * zero point) / n), an exact division with ties away from zero
//   average otherwise             output zero point + rescale(s, divided(Requantization::multiplier, n))
//
// Each is then clamped to the activation_range(). float16 is summed in float32. A maximum prefers any number to NaN.

#include <algorithm>

#include "core/ops/schema.h"
#include "core/ops/sliding_window.h"

namespace tandem {

/// The input cells [begin, end) of one window on one axis, of which there is at least one, and its share of the
/// divisor.
struct PoolSpan {
  int32_t begin, end, divisor;
};

/// Any pooling as NDHWC. Channels-first tensors become a batch of single-channel planes.
struct Pooling {
  int32_t batch = 1;
  SlidingAxis depth, height, width;
  int32_t channels = 1;
  /// How many of `batch` make one of the tensor's own batch items, within which indices count.
  int32_t planes = 1;
  bool exclude_padding = true;

  int64_t rows() const { return int64_t{batch} * depth.output * height.output; }
  /// The elements in one of `batch`.
  int32_t item_size() const { return depth.input * height.input * width.input * channels; }
  PoolSpan span(const SlidingAxis& axis, int32_t out) const {
    const int32_t start = axis.position(out, 0);
    const int32_t stop = std::min(start + axis.taps, axis.input + axis.pad_after);
    const int32_t begin = std::max(start, 0);
    const int32_t end = std::min(stop, axis.input);
    return {begin, end, exclude_padding ? end - begin : stop - start};
  }
};

inline OpSchema schema_of(const Pool& op) {
  return {.name = pick_name(op.kind, {"MAX_POOL", "AVERAGE_POOL", "L2_POOL"}), .outputs = op.indices ? 2 : 1};
}
Status infer(const Pool& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

Pooling pooling_of(const Operation& operation);
inline int64_t rows_of(const Pool& /*op*/, const Operation& operation) { return pooling_of(operation).rows(); }

}  // namespace tandem
