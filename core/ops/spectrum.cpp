#include "core/ops/spectrum.h"

#include <bit>

#include "core/errors.h"

namespace tandem {

Status infer(const RealFft2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const TensorInfo& input = inputs[0].info;
  TANDEM_TRY(check_type("input", input, {DataType::f32}));
  if (input.shape.rank() < 2) return invalid("the input ", input.shape, " must have at least 2 axes");
  for (const int32_t length : {op.height, op.width}) {
    if (length < 1 || !std::has_single_bit(static_cast<uint32_t>(length)))
      return invalid("the length ", length, " is not a power of two");
  }
  Shape& shape = outputs[0].shape = input.shape;
  shape[-2] = op.height;
  shape[-1] = op.width / 2 + 1;
  return require_type(outputs[0], DataType::c64);
}

Status infer(const ComplexAbs& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_type("input", inputs[0].info, {DataType::c64}));
  outputs[0].shape = inputs[0].info.shape;
  return require_type(outputs[0], DataType::f32);
}

}  // namespace tandem
