#include "core/ops/reduce.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/errors.h"

namespace tandem {
namespace {

bool reduces(const Reduce& op, int axis) { return (op.axes >> axis & 1) != 0; }

}  // namespace

Status infer(const Reduce& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_enum("kind", op.kind, ReduceKind::mean));
  const Shape& input = inputs[0].info.shape;
  if (op.axes >> input.rank() != 0) return invalid("the input ", input, " has no axis ", std::bit_width(op.axes) - 1);
  Shape& shape = outputs[0].shape = {};
  int64_t count = 1;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (reduces(op, axis)) count *= input[axis];
    if (!reduces(op, axis) || op.keep_dims) shape.push_back(reduces(op, axis) ? 1 : input[axis]);
  }
  if (count == 0 && shape.elements() > 0) return invalid("an empty axis of ", input, " has no mean");
  return infer_average(inputs[0].info, count, outputs[0]);
}

Reduction reduction_of(const Operation& operation) {
  const Shape& input = operation.input().shape;
  Reduction reduction;
  for (int axis = 0; axis < input.rank(); ++axis) {
    Traversal& traversal = reduces(std::get<Reduce>(*operation.op), axis) ? reduction.reduced : reduction.kept;
    traversal.append({input[axis], {dense_stride(input, axis)}});
  }
  return reduction;
}

Status infer_average(const TensorInfo& input, int64_t count, TensorInfo& output) {
  TANDEM_TRY(check_type("input", input, {DataType::f32, DataType::f16, DataType::u8, DataType::i8, DataType::i16}));
  TANDEM_TRY(check_symmetric(input));
  const int32_t largest_term = is_float(input.type) ? 1 : is_8bit(input.type) ? 256 : 32768;
  const int32_t limit = std::numeric_limits<int32_t>::max() / largest_term;
  if (count > limit) return unsupported("an average of ", input.type, " takes at most ", limit, " values, not ", count);
  return inherit(output, input);
}

Multiplier divided(Multiplier multiplier, int32_t n) {
  const int log2 = 31 - std::countl_zero(static_cast<uint32_t>(n));
  const int k = std::min(log2, 31 + multiplier.exponent);
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << k) / n), multiplier.exponent - k};
}

}  // namespace tandem
