#include "runtime/opencl/ops/convolution_layer.h"

#include <bit>

#include "core/microkernels/half_sums.h"

namespace tandem::opencl {
namespace {

/// A channel's factor in the form that convolution_output.clh gives for the arithmetic.
Factor channel_factor(const Operation& layer, int32_t channel) {
  if (is_float(layer.output().type)) {
    return {std::bit_cast<int32_t>(layer.input(kFilterInput).quantization.scale(channel)), 0};
  }
  const Multiplier multiplier = channel_multiplier(layer, channel);
  if (is_8bit(layer.output().type)) return factor_of(multiplier);
  const WideMultiplier wide = to_wide(multiplier);
  return {wide.mantissa, wide.shift};
}

}  // namespace

Numbers numbers_of(const Operation& layer) {
  switch (convolution_arithmetic(layer)) {
    case ConvArithmetic::f32: return Numbers::floating;
    case ConvArithmetic::int8: return Numbers::quantized;
    case ConvArithmetic::f16: return Numbers::half;
    default: return Numbers::mixed;
  }
}

BuildOptions number_options(const Operation& layer, const Traits& traits) {
  const ConvArithmetic arithmetic = convolution_arithmetic(layer);
  const Convolution conv = convolution_of(layer);
  const int64_t products = int64_t{conv.taps()} * conv.group_inputs();
  const bool sums_halves = arithmetic == ConvArithmetic::f16 && traits.fp16 &&
                           products <= (conv.depthwise ? kHalfSumBlock : kLongestHalfSum);
  BuildOptions options = result_options(layer.input().type, traits)
                             .define_if(arithmetic == ConvArithmetic::hybrid, "HYBRID")
                             .define_if(arithmetic == ConvArithmetic::int16, "WIDE")
                             .define_if(sums_halves, "HALF_SUMS");
  if (sums_halves && products > kHalfSumBlock) options.define("SUM_BLOCK", kHalfSumBlock);
  return options;
}

ConvolutionParameters parameters_of(const Operation& layer) {
  const Convolution conv = convolution_of(layer);
  ConvolutionParameters p{.z = slide_of(conv.depth),
                          .y = slide_of(conv.height),
                          .x = slide_of(conv.width),
                          .input_channels = conv.input_channels,
                          .output_channels = conv.output_channels,
                          .group_inputs = conv.group_inputs(),
                          .group_outputs = conv.group_outputs(),
                          .input_zero = layer.input().quantization.zero_point(),
                          .filter_zero = layer.input(kFilterInput).quantization.zero_point(),
                          .has_long_bias = layer.has_input(kBiasInput) && layer.input(kBiasInput).type == DataType::i64,
                          .bounds = bounds_of(conv.activation)};
  if (is_quantized(layer.output())) {
    p.stage = stage_of(requantization_of(layer.output(), layer.output(), conv.activation));
  }
  return p;
}

Region bias_of(Chain group, size_t layer, KernelSpec& spec) {
  if (group[layer].has_input(kBiasInput)) return spec.input(group, kBiasInput, layer);
  return spec.table(std::vector<int32_t>(group[layer].output().shape[-1]));
}

void add_factors(const Operation& layer, ChannelLayout layout, KernelSpec& spec, Launch& launch) {
  if (!is_quantized(layer.input(kFilterInput))) return;
  const auto [run, padded_run, block] = layout;
  const int32_t channels = layer.output().shape[-1];
  std::vector<int32_t> factors(size_t{2} * (channels / run) * padded_run);
  for (int32_t channel = 0; channel < channels; ++channel) {
    const size_t padded = static_cast<size_t>(channel / run) * padded_run + channel % run;
    const size_t at = padded / block * 2 * block + padded % block;
    const Factor factor = channel_factor(layer, channel);
    factors[at] = factor.mantissa;
    factors[at + block] = factor.exponent;
  }
  launch.tensors.push_back(spec.table(std::move(factors)));
}

bool has_window_of(const Convolution& depthwise, const Tile& tile, int32_t lanes) {
  const auto matches = [&tile](const SlidingAxis& axis) { return axis.taps == tile.taps && axis.dilation == 1; };
  return matches(depthwise.height) && matches(depthwise.width) && depthwise.group_outputs() == 1 &&
         depthwise.output_channels % lanes == 0 && (tile.stride == 0 || tile.stride == depthwise.width.stride);
}

}  // namespace tandem::opencl
