#include "core/ops/binary.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"

namespace tandem {
namespace {

/// Counting from the innermost axis, which is -1; missing axes have an extent of 1.
int32_t extent_from_end(const Shape& shape, int axis) { return -axis <= shape.rank() ? shape[axis] : 1; }

Status broadcast(const Shape& a, const Shape& b, Shape& result) {
  result = {};
  for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    const int32_t first = extent_from_end(a, axis);
    const int32_t second = extent_from_end(b, axis);
    if (first != second && first != 1 && second != 1) return invalid("shapes ", a, " and ", b, " do not broadcast");
    result.push_back(first == 1 ? second : first);
  }
  return {};
}

Status infer_quantized(const Binary& op, const TensorInfo& a, const TensorInfo& b, TensorInfo& output) {
  if (!is_quantized(a) || !is_quantized(b)) return invalid("one input is quantized, but the other is not");
  if (a.type != b.type) return invalid("quantized ", a.type, " and ", b.type, " do not combine");
  if (op.overflow == Overflow::wrap) return invalid("quantized arithmetic saturates, and cannot wrap");
  TANDEM_TRY(inherit(output, a));
  for (const TensorInfo* info : {&a, &b, static_cast<const TensorInfo*>(&output)}) {
    TANDEM_TRY(check_type("quantized tensors", *info, {DataType::u8, DataType::i8, DataType::i16}));
    TANDEM_TRY(check_symmetric(*info));
  }
  return {};
}

Status infer_plain(const TensorInfo& a, const TensorInfo& b, TensorInfo& output) {
  if (is_quantized(output)) return invalid("the output is quantized, but the inputs are not");
  const auto widens = [](DataType type) { return type == DataType::u8 || type == DataType::i16; };
  if (widens(a.type) && widens(b.type) && (a.type != b.type || output.type == DataType::i16)) {
    return require_type(output, DataType::i16);
  }
  if (a.type != b.type) return invalid(a.type, " and ", b.type, " do not combine");
  TANDEM_TRY(check_type("inputs, unless quantized,", a,
                        {DataType::f32, DataType::f16, DataType::u8, DataType::i16, DataType::i32}));
  return require_type(output, a.type);
}

}  // namespace

Status infer(const Binary& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_enum("kind", op.kind, BinaryKind::multiply));
  TANDEM_TRY(check_enum("overflow policy", op.overflow, Overflow::wrap));
  TANDEM_TRY(check_activation(op.activation));
  const TensorInfo& a = inputs[0].info;
  const TensorInfo& b = inputs[1].info;
  TANDEM_TRY(is_quantized(a) || is_quantized(b) ? infer_quantized(op, a, b, outputs[0])
                                                : infer_plain(a, b, outputs[0]));
  return broadcast(a.shape, b.shape, outputs[0].shape);
}

Traversal broadcast_of(const Operation& operation) {
  const Shape& output = operation.output().shape;
  Traversal traversal;
  for (int axis = -output.rank(); axis < 0; ++axis) {
    const auto stride = [axis](const Shape& shape) {
      return extent_from_end(shape, axis) == 1 ? 0 : dense_stride(shape, shape.rank() + axis);
    };
    traversal.append({output[axis], {stride(operation.input(0).shape), stride(operation.input(1).shape)}});
  }
  return traversal;
}

QuantizedBinary quantized_binary_of(const Operation& operation) {
  const auto& op = std::get<Binary>(*operation.op);
  const Quantization& a = operation.input(0).quantization;
  const Quantization& b = operation.input(1).quantization;
  const Quantization& output = operation.output().quantization;
  QuantizedBinary result{.a_zero_point = a.zero_point(),
                         .b_zero_point = b.zero_point(),
                         .output_zero_point = output.zero_point(),
                         .range = activation_range(op.activation, operation.output())};
  if (op.kind == BinaryKind::multiply) {
    result.output = to_multiplier(a.scale() * b.scale() / output.scale());
    return result;
  }
  const double common_scale = 2.0 * std::max(a.scale(), b.scale());
  result.left_shift = sum_left_shift(size_of(operation.output().type));
  result.a = to_multiplier(a.scale() / common_scale);
  result.b = to_multiplier(b.scale() / common_scale);
  result.output = to_multiplier(std::ldexp(common_scale / output.scale(), -result.left_shift));
  return result;
}

}  // namespace tandem
