#include "core/ops/movement.h"

#include <algorithm>

#include "core/errors.h"
#include "core/tensor_info.h"

namespace tandem {
namespace {

Status keep_elements(const TensorInfo& input, TensorInfo& output) {
  TANDEM_TRY(check_type("input", input, {input.type}));
  if (!is_quantized(output)) output.quantization = input.quantization;
  return require_type(output, input.type);
}

}  // namespace

Status infer(const Reshape& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const Shape& input = inputs[0].info.shape;
  if (op.shape.too_long()) return unsupported("shape ", op.shape, " has more than ", kMaxRank, " axes");
  if (std::ranges::count(op.shape, -1) > 1 || std::ranges::any_of(op.shape, [](int32_t n) { return n < -1; })) {
    return invalid("shape ", op.shape, " may have one extent of -1, and no other negative one");
  }
  Shape& shape = outputs[0].shape = op.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != -1) continue;
    shape[axis] = 1;
    shape[axis] = static_cast<int32_t>(input.elements() / std::max<int64_t>(shape.elements(), 1));
  }
  if (shape.elements() != input.elements()) return invalid("the input ", input, " cannot take the shape ", op.shape);
  return keep_elements(inputs[0].info, outputs[0]);
}

Status infer(const Permute& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const Shape& input = inputs[0].info.shape;
  const auto order = std::span(op.order).first(input.rank());
  outputs[0].shape = {};
  for (const int32_t axis : order) {
    if (axis < 0 || axis >= input.rank() || std::ranges::count(order, axis) != 1) {
      return invalid("the order ", Shape(order), " is not a permutation of the axes of ", input);
    }
    outputs[0].shape.push_back(input[axis]);
  }
  return keep_elements(inputs[0].info, outputs[0]);
}

Traversal permutation_of(const Operation& operation) {
  const Shape& input = operation.input().shape;
  Traversal traversal;
  for (const int32_t axis : std::span(std::get<Permute>(*operation.op).order).first(input.rank())) {
    traversal.append({input[axis], {dense_stride(input, axis)}});
  }
  return traversal;
}

}  // namespace tandem
