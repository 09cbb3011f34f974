#include "core/ops/selection.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"
#include "core/tensor_info.h"

namespace tandem {
namespace {

Status check_floats(std::span<const Operand> inputs) {
  for (const Operand& input : inputs) TANDEM_TRY(check_type("input", input.info, {DataType::f32}));
  return {};
}

Status set_output(TensorInfo& output, DataType type, const Shape& shape) {
  output.shape = shape;
  return require_type(output, type);
}

int64_t box_table_bytes(const Operation& operation) { return 2 * static_cast<int64_t>(operation.input().bytes()); }

/// Each box may be compared with each other box, for each class.
ExtraCost detection_cost(const Operation& operation) {
  const double boxes = element_count(operation.input()) + element_count(operation.output());
  return {.steps = boxes * element_count(operation.input(1)), .bytes = box_table_bytes(operation)};
}

/// Each box may be compared with each other box.
ExtraCost suppression_cost(const Operation& operation) {
  const double boxes = element_count(operation.input());
  return {.steps = boxes * boxes, .bytes = box_table_bytes(operation)};
}

ExtraCost sorting_cost(const Operation& operation) {
  const double values = element_count(operation.input());
  return {.steps = values * std::log2(values + 2)};
}

}  // namespace

OpSchema schema_of(const DecodeDetections& /*op*/) {
  return {.name = "DETECTION_POSTPROCESS", .inputs = 3, .outputs = 4};
}

OpTraits traits_of(const DecodeDetections& /*op*/) {
  return opaque_traits(one_row, detection_cost, Sensitivity::ranking);
}

Status infer(const DecodeDetections& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_floats(inputs));
  const Shape& boxes = inputs[0].info.shape;
  const Shape& scores = inputs[1].info.shape;
  const Shape& anchors = inputs[2].info.shape;
  if (boxes.rank() != 3 || boxes[0] != 1 || boxes[2] < 4 || scores.rank() != 3 || scores[0] != 1 ||
      scores[1] != boxes[1] || anchors != Shape{boxes[1], 4}) {
    return invalid("the boxes ", boxes, ", scores ", scores, " and anchors ", anchors,
                   " must be [1,A,4], [1,A,C] and [A,4]");
  }
  if (op.classes < 1 || (scores[2] != op.classes && scores[2] - 1 != op.classes))
    return invalid("the scores ", scores, " are not for ", op.classes, " classes");
  int32_t entries = 0;
  if (std::min({op.max_detections, op.classes_per_detection, op.detections_per_class}) < 1 ||
      __builtin_mul_overflow(op.max_detections, op.classes_per_detection, &entries)) {
    return invalid("the limits on detections must be positive, and their product must fit 32 bits");
  }
  if (!(op.overlap_threshold > 0) || op.overlap_threshold > 1)
    return invalid("the overlap threshold ", op.overlap_threshold, " is not in (0, 1]");
  TANDEM_TRY(set_output(outputs[0], DataType::f32, {1, entries, 4}));
  TANDEM_TRY(set_output(outputs[1], DataType::f32, {1, entries}));
  TANDEM_TRY(set_output(outputs[2], DataType::f32, {1, entries}));
  return set_output(outputs[3], DataType::f32, {1});
}

OpSchema schema_of(const SuppressOverlaps& op) {
  return {.name = "NON_MAX_SUPPRESSION", .inputs = op.soft ? 5 : 4, .outputs = op.soft ? 3 : 2};
}

OpTraits traits_of(const SuppressOverlaps& /*op*/) {
  return opaque_traits(one_row, suppression_cost, Sensitivity::ranking);
}

Status infer(const SuppressOverlaps& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_floats(inputs));
  const Shape& boxes = inputs[0].info.shape;
  const Shape& scores = inputs[1].info.shape;
  if (scores.rank() != 1 || boxes != Shape{scores[0], 4})
    return invalid("the boxes ", boxes, " and scores ", scores, " must be [N,4] and [N]");
  for (const Operand& setting : inputs.subspan(2)) {
    if (setting.info.shape.elements() != 1) return invalid("a threshold must be one value, not ", setting.info.shape);
  }
  if (op.max_boxes < 1) return invalid("the limit of ", op.max_boxes, " boxes must be positive");
  TANDEM_TRY(set_output(outputs[0], DataType::i32, {op.max_boxes}));
  if (op.soft) TANDEM_TRY(set_output(outputs[1], DataType::f32, {op.max_boxes}));
  return set_output(outputs.back(), DataType::i32, {});
}

OpSchema schema_of(const TopK& /*op*/) { return {.name = "TOPK", .outputs = 2}; }

OpTraits traits_of(const TopK& /*op*/) { return opaque_traits(one_row, sorting_cost, Sensitivity::ranking); }

Status infer(const TopK& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  using enum DataType;
  const TensorInfo& input = inputs[0].info;
  TANDEM_TRY(check_type("input", input, {f32, u8, i8, i16, i32, i64}));
  if (input.shape.rank() == 0 || op.count < 0 || op.count > input.shape[-1])
    return invalid("the input ", input.shape, " has no top ", op.count);
  Shape shape = input.shape;
  shape[-1] = op.count;
  if (!is_quantized(outputs[0])) outputs[0].quantization = input.quantization;
  TANDEM_TRY(set_output(outputs[0], input.type, shape));
  return set_output(outputs[1], i32, shape);
}

IndexedAxes indexed_axes(const Scatter& op, const Shape& indices) {
  return {0, Shape(std::span(op.shape.begin(), indices[-1]))};
}

OpSchema schema_of(const Scatter& /*op*/) { return {"SCATTER_ND", 2}; }

OpTraits traits_of(const Scatter& /*op*/) { return opaque_traits(one_row, no_extra_cost); }

Status infer(const Scatter& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  using enum DataType;
  const Shape& indices = inputs[0].info.shape;
  const TensorInfo& updates = inputs[1].info;
  TANDEM_TRY(check_type("indices", inputs[0].info, {i32, i64}));
  TANDEM_TRY(check_type("updates", updates, {f32, u8, i8, i32, i64, boolean}));
  if (indices.rank() == 0 || indices[-1] > op.shape.rank())
    return invalid("the indices ", indices, " do not point into ", op.shape);
  Shape expected(std::span(indices.begin(), indices.end() - 1));
  for (int axis = indices[-1]; axis < op.shape.rank(); ++axis) expected.push_back(op.shape[axis]);
  if (updates.shape != expected) return invalid("the updates must be ", expected, ", not ", updates.shape);
  TANDEM_TRY(indexed_axes(op, indices).check_if_constant(inputs[0]));
  if (!is_quantized(outputs[0])) outputs[0].quantization = updates.quantization;
  return set_output(outputs[0], updates.type, op.shape);
}

}  // namespace tandem
