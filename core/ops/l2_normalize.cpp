#include "core/ops/l2_normalize.h"

#include <bit>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"

namespace tandem {

OpSchema schema_of(const L2Normalize& /*op*/) { return {"L2_NORMALIZATION"}; }

OpTraits traits_of(const L2Normalize& /*op*/) {
  return {.rows = innermost_vectors,
          .reads = ReadPattern::same_row,
          .extra_cost = no_extra_cost,
          .magnitude = Magnitude::normalized,
          .sensitivity = Sensitivity::first_input,
          .precise_in_half = false,
          .rewrites = Rewrites{}};
}

// A quantized output by default spreads [-1, 1) over its type.
Status infer(const L2Normalize& /*op*/, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const TensorInfo& input = inputs[0].info;
  TensorInfo& output = outputs[0];
  if (input.shape.rank() == 0) return invalid("the input must have at least one axis");
  TANDEM_TRY(check_type("input", input, {DataType::f32, DataType::u8, DataType::i8, DataType::i16}));
  TANDEM_TRY(check_symmetric(input));
  if (!is_float(input.type)) {
    if (!is_quantized(input)) return invalid("an input of ", input.type, " needs a scale and zero point");
    if (!is_quantized(output)) {
      output.quantization = {is_8bit(input.type) ? 0x1p-7F : 0x1p-15F, input.type == DataType::u8 ? 128 : 0};
    }
  }
  output.shape = input.shape;
  return require_type(output, input.type);
}

Requantization normalization_of(const Operation& operation) {
  const Quantization& output = operation.output().quantization;
  return {operation.input().quantization.zero_point(), to_multiplier(1.0 / output.scale()), output.zero_point(),
          range_of(operation.output().type)};
}

Multiplier divided_by_root(Multiplier multiplier, int64_t n) {
  const int k = (std::countl_zero(static_cast<uint64_t>(n)) - 2) / 2;
  if (n == 0 || multiplier.exponent + k - 30 < -31) return {};
  n <<= 2 * k;
  auto root = static_cast<int64_t>(std::sqrt(static_cast<double>(n))) + 1;
  while (root * root > n) --root;
  return {static_cast<int32_t>((int64_t{multiplier.mantissa} << 30) / root), multiplier.exponent + k - 30};
}

}  // namespace tandem
