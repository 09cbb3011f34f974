#pragma once

// The sampling positions and arithmetic of Resize. An output row is one line of one image. Stored values are never
// rescaled, whatever the output's quantization.
//
// nearest copies any type. bilinear takes float32, float16 (computed in float32), uint8, int8 and int16, and
// interpolates horizontally and then vertically. For integers, with blend(p, q, w) = p * (2^11 - w) + q * w and d =
// resize_dropped_bits(), which keeps every step within 32 bits:
//
//   line   = (blend(left, right, the column's weight) + (2^d >> 1)) >> d
//   output = (blend(upper line, lower line, the row's weight) + 2^(21 - d)) >> (22 - d)

#include <vector>

#include "core/operation.h"

namespace tandem {

inline constexpr int kResizeWeightBits = 11;
[[gnu::always_inline]] constexpr int resize_dropped_bits(size_t bytes) { return bytes == 1 ? 0 : 7; }

/// The two input rows or columns that one output row or column is interpolated from. nearest reads only `low`.
struct ResizeTap {
  int32_t low = 0, high = 0;
  /// The weight of `high`: as a fraction for floats, and with kResizeWeightBits fraction bits for integers.
  float fraction = 0;
  int32_t weight = 0;
};

/// The tap for one index of the output's height (axis 1) or width (axis 2).
ResizeTap resize_tap(const Operation& operation, int axis, int32_t index);
/// The taps for every index of that axis.
std::vector<ResizeTap> resize_taps(const Operation& operation, int axis);

}  // namespace tandem
