// RealFft2D and ComplexAbs.

#include <bit>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"

namespace tandem {
namespace {

ExtraCost fft_cost(const Operation& operation) {
  const double values = element_count(operation.output());
  return {.steps = 2 * values * std::log2(values + 2)};
}

}  // namespace

OpSchema schema_of(const RealFft2D& /*op*/) { return {"RFFT2D"}; }

OpTraits traits_of(const RealFft2D& /*op*/) { return opaque_traits(one_row, fft_cost); }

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

OpSchema schema_of(const ComplexAbs& /*op*/) { return {"COMPLEX_ABS"}; }

OpTraits traits_of(const ComplexAbs& /*op*/) { return opaque_traits(one_row, no_extra_cost); }

Status infer(const ComplexAbs& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_type("input", inputs[0].info, {DataType::c64}));
  outputs[0].shape = inputs[0].info.shape;
  return require_type(outputs[0], DataType::f32);
}

}  // namespace tandem
