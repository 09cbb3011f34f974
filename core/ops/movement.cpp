#include "core/ops/movement.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/tensor_info.h"

namespace tandem {
namespace {

Status check_rescalable(const TensorInfo& from, const TensorInfo& to) {
  TANDEM_TRY(check_type("inputs", from, {to.type}));
  if (size_of(to.type) <= 2 || !needs_rescaling(from, to)) return {};
  return unsupported(to.type, " cannot change its scale or zero point");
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

Status infer(const Slice& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const Shape& input = inputs[0].info.shape;
  if (op.shape.rank() != input.rank()) return invalid("the slice ", op.shape, " must have the rank of ", input);
  for (int axis = 0; axis < input.rank() && op.shape.elements() > 0; ++axis) {
    const int64_t first = op.begin[axis];
    const int64_t last = first + int64_t{op.step[axis]} * (op.shape[axis] - int64_t{1});
    if (std::min(first, last) < 0 || std::max(first, last) >= input[axis]) {
      return invalid("indices ", first, " to ", last, " are outside axis ", axis, " of ", input);
    }
  }
  outputs[0].shape = op.shape;
  return keep_elements(inputs[0].info, outputs[0]);
}

Status infer(const Pad& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_enum("mode", op.mode, PadMode::symmetric));
  const Shape& input = inputs[0].info.shape;
  outputs[0].shape = input;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const auto [least, most] = std::minmax(op.before[axis], op.after[axis]);
    if (least < 0) return invalid("the padding of ", least, " on axis ", axis, " is negative");
    if (op.mode != PadMode::constant && most > std::max(input[axis] - (op.mode == PadMode::reflect ? 1 : 0), 0)) {
      return invalid("axis ", axis, " of ", input, " is too short to mirror ", most, " elements");
    }
    const int64_t extent = int64_t{input[axis]} + least + most;
    if (extent > kMaxTensorBytes) return unsupported("the padded axis ", axis, " is too long: ", extent);
    outputs[0].shape[axis] = static_cast<int32_t>(extent);
  }
  TANDEM_TRY(keep_elements(inputs[0].info, outputs[0]));
  if (inputs.size() < 2 || inputs[1].info.type == DataType::none) return {};
  if (inputs[1].info.shape.elements() != 1) return invalid("the value must be one element, not ", inputs[1].info);
  return check_rescalable(inputs[1].info, outputs[0]);
}

Status infer(const Concatenate& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const Shape& first = inputs[0].info.shape;
  if (op.axis < 0 || op.axis >= first.rank()) return invalid("the input ", first, " has no axis ", op.axis);
  TANDEM_TRY(keep_elements(inputs[0].info, outputs[0]));
  int64_t extent = 0;
  for (const Operand& input : inputs) {
    TANDEM_TRY(check_rescalable(input.info, outputs[0]));
    Shape across = input.info.shape;
    across[op.axis] = first[op.axis];
    if (across != first) return invalid("shapes ", first, " and ", input.info.shape, " do not join on axis ", op.axis);
    extent += input.info.shape[op.axis];
  }
  if (extent > kMaxTensorBytes) return unsupported("the joined axis is too long: ", extent);
  outputs[0].shape = first;
  outputs[0].shape[op.axis] = static_cast<int32_t>(extent);
  return {};
}

Slicing slicing_of(const Operation& operation) {
  const auto& op = std::get<Slice>(*operation.op);
  const Shape& input = operation.input().shape;
  Slicing slicing;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int32_t stride = dense_stride(input, axis);
    slicing.first += op.begin[axis] * stride;
    if (op.shape[axis] > 1) slicing.traversal.append({op.shape[axis], {op.step[axis] * stride}});
  }
  return slicing;
}

int32_t pad_source(PadMode mode, int32_t index, int32_t extent) {
  if (index >= 0 && index < extent) return index;
  if (mode == PadMode::constant) return -1;
  const int32_t skipped = mode == PadMode::reflect ? 1 : 0;
  return index < 0 ? skipped - 1 - index : extent - 1 - skipped - (index - extent);
}

int32_t joined_value(int32_t x, const TensorInfo& input, const TensorInfo& output) {
  const float factor = input.quantization.scale() * (1 / output.quantization.scale());
  const float steps = static_cast<float>(x) * factor - static_cast<float>(input.quantization.zero_point()) * factor;
  return quantize_value(steps, {output.type, {}, {1, output.quantization.zero_point()}});
}

LookupTable joining_table(const TensorInfo& input, const TensorInfo& output) {
  if (!needs_rescaling(input, output)) return {};
  return tabulate(input.type, [&](int32_t x) { return joined_value(x, input, output); });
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
