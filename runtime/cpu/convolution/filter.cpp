#include "runtime/cpu/convolution/filter.h"

#include <algorithm>

namespace tandem {
namespace {

Finish integer_finish(const Operation& operation, const Activation& activation,
                      std::span<const Multiplier> multipliers) {
  const TensorInfo& output = operation.output();
  const uint8_t flip = flip_to(output.type, true);
  const auto as_unsigned = [flip](int32_t value) { return static_cast<uint8_t>(value ^ flip); };
  const IntRange range = activation_range(activation, output);
  const int32_t zero_point = output.quantization.zero_point();

  Rounding rounding = range.min == zero_point ? Rounding::rectified : Rounding::shrinking;
  if (std::ranges::any_of(multipliers, [](Multiplier each) { return each.exponent >= 0; }))
    rounding = Rounding::general;
  return {.rounding = rounding,
          .zero_point = as_unsigned(zero_point),
          .low = as_unsigned(range.min),
          .high = as_unsigned(range.max),
          .flip = flip};
}

}  // namespace

int32_t flipped_zero_point(const TensorInfo& info, bool to_unsigned) {
  return info.quantization.zero_point() - range_of(info.type).min - (to_unsigned ? 0 : 128);
}

FilterFacts::FilterFacts(const Operation& operation)
    : conv(convolution_of(operation)),
      type(operation.input(kFilterInput).type),
      has_bias(operation.has_input(kBiasInput)) {
  if (is_float()) {
    finish = {.min = conv.activation.min, .max = conv.activation.max};
    return;
  }
  zero_point = flipped_zero_point(operation.input(kFilterInput), false);
  multipliers.resize(conv.output_channels);
  for (int32_t channel = 0; channel < conv.output_channels; ++channel) {
    const Multiplier multiplier = channel_multiplier(operation, channel);
    multipliers[channel] = multiplier.mantissa == 0 ? Multiplier{.exponent = -1} : multiplier;
  }
  finish = integer_finish(operation, conv.activation, multipliers);
}

}  // namespace tandem
