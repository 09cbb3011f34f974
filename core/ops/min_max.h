#pragma once

// The arithmetic of MinMax, QuantizeMinMax and DequantizeMinMax. They work on items: an item is the three innermost
// axes of the first input, and is one output row. With m and M as an item's minimum and maximum, and with each step
// rounded to float32 (no fused multiply-add):
//
//   quantize    (x - m) * (256 / (M - m)), clamped to [0, 255] and truncated; 0 for NaN, and 0 unless M > m
//   dequantize  m + q * ((M - m) / 255)
//
// MinMax ignores NaN, unless an item holds nothing else.

#include "core/operation.h"

namespace tandem {

/// `shape` is the first input's.
inline int64_t item_count(const Shape& shape) { return shape.elements(0, shape.rank() - 3); }
inline int64_t item_size(const Shape& shape) { return shape.elements(shape.rank() - 3, shape.rank()); }

}  // namespace tandem
