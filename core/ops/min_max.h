#pragma once

// MinMax, QuantizeMinMax and DequantizeMinMax. A row of their output is one item. With an item's bounds m and M, and
// each step rounded to float32 and not fused:
//
//   quantize    (x - m) * (256 / (M - m)), clamped to [0, 255] and truncated; 0 for NaN, and 0 unless M > m
//   dequantize  m + q * ((M - m) / 255)
//
// MinMax gives NaN only for an item that holds nothing else.

#include <concepts>

#include "core/ops/schema.h"

namespace tandem {

inline OpSchema schema_of(const MinMax& /*op*/) { return {"MIN_MAX"}; }
inline OpSchema schema_of(const QuantizeMinMax& /*op*/) { return {"QUANTIZE_MIN_MAX", 2}; }
inline OpSchema schema_of(const DequantizeMinMax& /*op*/) { return {"DEQUANTIZE_MIN_MAX", 2}; }

Status infer(const MinMax& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const QuantizeMinMax& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const DequantizeMinMax& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Of the first input's shape: its innermost three axes make an item.
inline int64_t item_count(const Shape& shape) { return shape.elements(0, shape.rank() - 3); }
inline int64_t item_size(const Shape& shape) { return shape.elements(shape.rank() - 3, shape.rank()); }

template <class T>
  requires std::same_as<T, MinMax> || std::same_as<T, QuantizeMinMax> || std::same_as<T, DequantizeMinMax>
int64_t rows_of(const T& /*op*/, const Operation& operation) {
  return item_count(operation.input().shape);
}

}  // namespace tandem
