#pragma once

// Reshape, Permute, Slice, Pad and Concatenate, which move elements of any type. Except in Concatenate, a quantization
// given for the output only relabels them. Their rows are line_count() of the output, but Permute's are the outermost
// axis of permutation_of().
//
// Pad's border is by default the output's zero point. A value that needs_rescaling() goes through a Requantization.

#include "core/lookup_table.h"
#include "core/ops/quantize.h"
#include "core/ops/schema.h"
#include "core/ops/traversal.h"

namespace tandem {

inline OpSchema schema_of(const Reshape& /*op*/) { return {.name = "RESHAPE", .view = true}; }
inline OpSchema schema_of(const Permute& /*op*/) { return {"TRANSPOSE"}; }
inline OpSchema schema_of(const Slice& /*op*/) { return {"SLICE"}; }
inline OpSchema schema_of(const Pad& op) { return {op.mode == PadMode::constant ? "PAD" : "MIRROR_PAD", 1, 1}; }
inline OpSchema schema_of(const Concatenate& /*op*/) { return {"CONCATENATION", 1, 65535}; }

Status infer(const Reshape& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Permute& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Slice& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Pad& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Concatenate& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Over the output, with the input's strides. Unless there is only one element, exactly one axis has a stride of 1.
Traversal permutation_of(const Operation& operation);
inline int64_t rows_of(const Permute& /*op*/, const Operation& operation) {
  return permutation_of(operation).axes[0].extent;
}

/// Output element i is the input's first + traversal.offset(i).
struct Slicing {
  int32_t first = 0;
  Traversal traversal;
};
Slicing slicing_of(const Operation& operation);

/// Which index of an input's axis is seen at `index`, the output's less Pad::before. -1 stands for the constant.
int32_t pad_source(PadMode mode, int32_t index, int32_t extent);

inline bool needs_rescaling(const TensorInfo& from, const TensorInfo& to) {
  return is_quantized(from) && is_quantized(to) && !same_quantization(from, to);
}
/// What Concatenate makes of an element of an input that needs_rescaling(). It is TensorFlow Lite's float32 formula.
int32_t joined_value(int32_t x, const TensorInfo& input, const TensorInfo& output);
/// Of joined_value(), or empty for an input that is copied.
LookupTable joining_table(const TensorInfo& input, const TensorInfo& output);

}  // namespace tandem
