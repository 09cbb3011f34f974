#pragma once

// DecodeDetections, SuppressOverlaps, TopK and Scatter, whose results depend on all of their input: each has one row.

#include "core/ops/indices.h"
#include "core/ops/schema.h"

namespace tandem {

inline OpSchema schema_of(const DecodeDetections& /*op*/) {
  return {.name = "DETECTION_POSTPROCESS", .inputs = 3, .outputs = 4};
}
inline OpSchema schema_of(const SuppressOverlaps& op) {
  return {.name = "NON_MAX_SUPPRESSION", .inputs = op.soft ? 5 : 4, .outputs = op.soft ? 3 : 2};
}
inline OpSchema schema_of(const TopK& /*op*/) { return {.name = "TOPK", .outputs = 2}; }
inline OpSchema schema_of(const Scatter& /*op*/) { return {"SCATTER_ND", 2}; }

Status infer(const DecodeDetections& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const SuppressOverlaps& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const TopK& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Scatter& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

inline int64_t rows_of(const DecodeDetections& /*op*/, const Operation& /*operation*/) { return 1; }
inline int64_t rows_of(const SuppressOverlaps& /*op*/, const Operation& /*operation*/) { return 1; }
inline int64_t rows_of(const TopK& /*op*/, const Operation& /*operation*/) { return 1; }
inline int64_t rows_of(const Scatter& /*op*/, const Operation& /*operation*/) { return 1; }

IndexedAxes indexed_axes(const Scatter& op, const Shape& indices);

}  // namespace tandem
