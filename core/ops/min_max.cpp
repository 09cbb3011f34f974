#include "core/ops/min_max.h"

#include "core/errors.h"
#include "core/ops/definition.h"

namespace tandem {
namespace {

Result<Shape> bounds_shape(const TensorInfo& input, DataType type) {
  TANDEM_TRY(check_type("input", input, {type}));
  if (input.shape.rank() < 3) return invalid("the input must have at least 3 axes, not ", input.shape);
  Shape shape(std::span(input.shape.begin(), input.shape.end() - 3));
  shape.push_back(2);
  return shape;
}

Status infer_conversion(DataType from, DataType to, std::span<const Operand> inputs, TensorInfo& output) {
  TANDEM_ASSIGN(const Shape shape, bounds_shape(inputs[0].info, from));
  const TensorInfo& bounds = inputs[1].info;
  if (bounds.type != DataType::f32 || bounds.shape != shape) {
    return invalid("min_max must be float32 ", shape, " for the input ", inputs[0].info.shape, ", not ", bounds);
  }
  TANDEM_TRY(check_plain("input", inputs[0].info));
  TANDEM_TRY(check_plain("output", output));
  output.shape = inputs[0].info.shape;
  return require_type(output, to);
}

int64_t min_max_items(const Operation& operation) { return item_count(operation.input().shape); }

}  // namespace

OpSchema schema_of(const MinMax& /*op*/) { return {"MIN_MAX"}; }

OpTraits traits_of(const MinMax& /*op*/) { return opaque_traits(min_max_items, no_extra_cost); }

Status infer(const MinMax& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const TensorInfo& input = inputs[0].info;
  TANDEM_ASSIGN(outputs[0].shape, bounds_shape(input, DataType::f32));
  if (item_size(input.shape) == 0) return invalid("the items of ", input.shape, " are empty");
  return require_type(outputs[0], DataType::f32);
}

OpSchema schema_of(const QuantizeMinMax& /*op*/) { return {"QUANTIZE_MIN_MAX", 2}; }

OpTraits traits_of(const QuantizeMinMax& /*op*/) { return opaque_traits(min_max_items, no_extra_cost); }

Status infer(const QuantizeMinMax& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  return infer_conversion(DataType::f32, DataType::u8, inputs, outputs[0]);
}

OpSchema schema_of(const DequantizeMinMax& /*op*/) { return {"DEQUANTIZE_MIN_MAX", 2}; }

OpTraits traits_of(const DequantizeMinMax& /*op*/) { return opaque_traits(min_max_items, no_extra_cost); }

Status infer(const DequantizeMinMax& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  return infer_conversion(DataType::u8, DataType::f32, inputs, outputs[0]);
}

}  // namespace tandem
