#pragma once

// Resize. A row of its output is one line of one image, and a quantization given for it only relabels the elements.
// nearest moves any type. bilinear takes float32, float16 (computed in float32), uint8, int8 and int16, and blends
// across and then down. In integers, with blend(p, q, w) = p * (2^11 - w) + q * w and d = resize_dropped_bits():
//
//   line   = (blend(left, right, the column's weight) + (2^d >> 1)) >> d
//   output = (blend(upper line, lower line, the row's weight) + 2^(21 - d)) >> (22 - d)
//
// Every step fits 32 bits.

#include <vector>

#include "core/ops/schema.h"

namespace tandem {

inline constexpr int kResizeWeightBits = 11;
[[gnu::always_inline]] constexpr int resize_dropped_bits(size_t bytes) { return bytes == 1 ? 0 : 7; }

/// Where one output row or column comes from. nearest reads only `low`.
struct ResizeTap {
  int32_t low = 0, high = 0;
  /// The share of `high`, for floats and for integers.
  float fraction = 0;
  int32_t weight = 0;
};

inline OpSchema schema_of(const Resize& op) {
  return {pick_name(op.interpolation, {"RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"})};
}
Status infer(const Resize& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// For an index of the output's axis 1 or 2.
ResizeTap resize_tap(const Operation& operation, int axis, int32_t index);
/// For every index.
std::vector<ResizeTap> resize_taps(const Operation& operation, int axis);

}  // namespace tandem
