#include "core/ops/movement.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"
#include "core/tensor_info.h"

namespace tandem {
namespace {

Status check_rescalable(const TensorInfo& from, const TensorInfo& to) {
  TANDEM_TRY(check_type("inputs", from, {to.type}));
  if (size_of(to.type) <= 2 || !needs_rescaling(from, to)) return {};
  return unsupported(to.type, " cannot change its scale or zero point");
}

/// Moving values changes none, so it is exact in any precision.
OpTraits movement_traits(ReadPattern reads, Rewrites rewrites) {
  return {.rows = image_lines,
          .reads = reads,
          .extra_cost = no_extra_cost,
          .magnitude = Magnitude::like_inputs,
          .sensitivity = Sensitivity::ordinary,
          .precise_in_half = true,
          .rewrites = rewrites};
}

int64_t permuted_rows(const Operation& operation) { return permutation_of(operation).axes[0].extent; }

bool is_trivial_permute(const Op& op, const TensorInfo& input, const TensorInfo& /*output*/) {
  return keeps_element_order(std::get<Permute>(op), input.shape);
}

bool is_whole_slice(const Op& op, const TensorInfo& input, const TensorInfo& output) {
  const auto steps = std::span(std::get<Slice>(op).step).first(input.shape.rank());
  return input == output && std::ranges::all_of(steps, [](int32_t step) { return step == 1; });
}

Op pad_before_transpose(const Op& op, const PerAxis& order, int rank) {
  const Pad& pad = std::get<Pad>(op);
  Pad moved = pad;
  for (int axis = 0; axis < rank; ++axis) {
    moved.before[order[axis]] = pad.before[axis];
    moved.after[order[axis]] = pad.after[axis];
  }
  return moved;
}

Op concat_before_transpose(const Op& op, const PerAxis& order, int /*rank*/) {
  return Concatenate{order[std::get<Concatenate>(op).axis]};
}

/// Each int16 input that is rescaled has a lookup table.
ExtraCost concat_cost(const Operation& operation) {
  const TensorInfo& output = operation.output();
  if (output.type != DataType::i16) return {};
  const auto is_rescaled = [&output](const Operand& input) { return input.info.quantization != output.quantization; };
  return {.steps = kInt16TableSteps * static_cast<double>(operation.inputs.size()),
          .bytes = kInt16TableBytes * std::ranges::count_if(operation.inputs, is_rescaled)};
}

}  // namespace

OpSchema schema_of(const Reshape& /*op*/) { return {.name = "RESHAPE", .view = true}; }

OpTraits traits_of(const Reshape& /*op*/) { return movement_traits(ReadPattern::any, {}); }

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

OpSchema schema_of(const Permute& /*op*/) { return {"TRANSPOSE"}; }

OpTraits traits_of(const Permute& /*op*/) {
  OpTraits traits = movement_traits(ReadPattern::any, {.is_copy = is_trivial_permute});
  traits.rows = permuted_rows;
  return traits;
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

OpSchema schema_of(const Slice& /*op*/) { return {"SLICE"}; }

OpTraits traits_of(const Slice& /*op*/) { return movement_traits(ReadPattern::subset, {.is_copy = is_whole_slice}); }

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

OpSchema schema_of(const Pad& op) { return {op.mode == PadMode::constant ? "PAD" : "MIRROR_PAD", 1, 1}; }

OpTraits traits_of(const Pad& /*op*/) {
  OpTraits traits =
      movement_traits(ReadPattern::any, {.is_copy = keeps_description, .before_transpose = pad_before_transpose});
  traits.magnitude = Magnitude::like_variable_inputs;
  return traits;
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

OpSchema schema_of(const Concatenate& /*op*/) { return {"CONCATENATION", 1, 65535}; }

OpTraits traits_of(const Concatenate& op) {
  OpTraits traits =
      movement_traits(ReadPattern::any, {.before_transpose = op.axis >= 0 ? concat_before_transpose : nullptr});
  traits.extra_cost = concat_cost;
  return traits;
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
    if (across != first)
      return invalid("shapes ", first, " and ", input.info.shape, " cannot be concatenated on axis ", op.axis);
    extent += input.info.shape[op.axis];
  }
  if (extent > kMaxTensorBytes) return unsupported("the concatenated axis is too long: ", extent);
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

int32_t concat_rescale(int32_t x, const TensorInfo& input, const TensorInfo& output) {
  const float factor = input.quantization.scale() * (1 / output.quantization.scale());
  const float steps = static_cast<float>(x) * factor - static_cast<float>(input.quantization.zero_point()) * factor;
  return quantize_value(steps, {output.type, {}, {1, output.quantization.zero_point()}});
}

LookupTable concat_rescale_table(const TensorInfo& input, const TensorInfo& output) {
  if (!needs_rescaling(input, output)) return {};
  return tabulate(input.type, [&](int32_t x) { return concat_rescale(x, input, output); });
}

bool keeps_element_order(const Permute& op, const Shape& input) {
  int last = -1;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input[op.order[axis]] == 1) continue;
    if (op.order[axis] < last) return false;
    last = op.order[axis];
  }
  return true;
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
