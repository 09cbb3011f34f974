#include "core/ops/convolution.h"

#include "core/errors.h"

namespace tandem {
namespace {

Result<Convolution> slide_filter(const auto& op, const Shape& input, const Shape& filter) {
  if (input.rank() != 4) return invalid("the input must be [N,H,W,C], not ", input);
  if (filter.rank() != 4 || filter.elements() == 0)
    return invalid("the filter ", filter, " must have 4 axes, none empty");
  if (op.stride.depth != 1 || op.dilation.depth != 1 || op.padding.front != 0 || op.padding.back != 0) {
    return invalid("a 2-D convolution has no stride, dilation or padding in depth");
  }
  TANDEM_ASSIGN(const SlidingWindow window, resolve({.input = {.height = input[1], .width = input[2]},
                                                     .taps = {.height = filter[1], .width = filter[2]},
                                                     .stride = op.stride,
                                                     .dilation = op.dilation,
                                                     .padding = op.padding}));
  if (input[3] == 0) return invalid("the input ", input, " has no channels");
  return Convolution{.batch = input[0],
                     .height = window.height,
                     .width = window.width,
                     .input_channels = input[3],
                     .activation = op.activation};
}

Result<Convolution> describe(const Conv2D& op, const Shape& input, const Shape& filter) {
  TANDEM_ASSIGN(Convolution conv, slide_filter(op, input, filter));
  conv.output_channels = filter[0];
  conv.groups = input[3] / filter[3];
  if (input[3] % filter[3] != 0 || filter[0] % conv.groups != 0) {
    return invalid("the filter ", filter, " does not divide the channels of the input ", input, " into equal groups");
  }
  return conv;
}

Result<Convolution> describe(const DepthwiseConv2D& op, const Shape& input, const Shape& filter) {
  TANDEM_ASSIGN(Convolution conv, slide_filter(op, input, filter));
  if (filter[0] != 1 || filter[3] % input[3] != 0) {
    return invalid("the filter ", filter, " must be [1,KH,KW,a multiple of ", input[3], "] for the input ", input);
  }
  conv.output_channels = filter[3];
  conv.groups = input[3];
  conv.depthwise = true;
  return conv;
}

Result<Convolution> describe(const FullyConnected& op, const Shape& input, const Shape& weights) {
  if (weights.rank() != 2 || weights.elements() == 0)
    return invalid("the weights ", weights, " must have 2 axes, none empty");
  const bool fits = op.keep_dims ? input.rank() > 0 && input[-1] == weights[1] : input.elements() % weights[1] == 0;
  if (!fits)
    return invalid("the input ", input, " is not made of rows of ", weights[1], ", as the weights ", weights, " need");
  return Convolution{.batch = static_cast<int32_t>(input.elements() / weights[1]),
                     .input_channels = weights[1],
                     .output_channels = weights[0],
                     .activation = op.activation};
}

Status check_quantization(const Convolution& conv, const TensorInfo& input, const TensorInfo& filter,
                          const TensorInfo& output) {
  if (!is_quantized(input) || !is_quantized(filter) || !is_quantized(output)) {
    return invalid("the input, filter and output of ", input.type, " each need a scale and zero point");
  }
  if (input.quantization.is_per_channel() || output.quantization.is_per_channel()) {
    return invalid("only the filter may have a scale for each channel");
  }
  const int channel_axis = conv.depthwise ? 3 : 0;
  if (filter.quantization.is_per_channel() &&
      (filter.type != DataType::i8 || filter.quantization.axis() != channel_axis)) {
    return invalid("a filter with a scale for each channel must be int8, with the scales along axis ", channel_axis);
  }
  return {};
}

Status infer_any(const auto& op, std::span<const Operand> inputs, TensorInfo& output) {
  const TensorInfo& input = inputs[0].info;
  const TensorInfo& filter = inputs[kFilterInput].info;
  TANDEM_ASSIGN(const Convolution conv, describe(op, input.shape, filter.shape));
  TANDEM_TRY(check_activation(op.activation));

  if (output.type == DataType::none) output.type = input.type;
  if ((input.type != DataType::f32 && !is_8bit(input.type)) || filter.type != input.type || output.type != input.type) {
    return unsupported("the input, filter and output must be all float32, all int8 or all uint8, not ", input.type,
                       ", ", filter.type, " and ", output.type);
  }
  if (is_8bit(input.type)) TANDEM_TRY(check_quantization(conv, input, filter, output));

  if (inputs.size() > kBiasInput && inputs[kBiasInput].info.type != DataType::none) {
    const TensorInfo& bias = inputs[kBiasInput].info;
    const DataType type = is_float(input.type) ? DataType::f32 : DataType::i32;
    if (bias.type != type || bias.shape.elements() != conv.output_channels) {
      return invalid("the bias must be ", type, " [", conv.output_channels, "], not ", bias);
    }
  }
  output.shape = {conv.batch, conv.height.output, conv.width.output, conv.output_channels};
  return {};
}

}  // namespace

Status infer(const Conv2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  return infer_any(op, inputs, outputs[0]);
}

Status infer(const DepthwiseConv2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  return infer_any(op, inputs, outputs[0]);
}

Status infer(const FullyConnected& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(infer_any(op, inputs, outputs[0]));
  Shape& shape = outputs[0].shape;
  const int32_t channels = shape[-1];
  shape = op.keep_dims ? inputs[0].info.shape : Shape{shape[0], channels};
  shape[-1] = channels;
  return {};
}

Convolution convolution_of(const Operation& operation) {
  const Shape& input = operation.input().shape;
  const Shape& filter = operation.input(kFilterInput).shape;
  if (const auto* op = std::get_if<Conv2D>(operation.op)) return *describe(*op, input, filter);
  if (const auto* op = std::get_if<DepthwiseConv2D>(operation.op)) return *describe(*op, input, filter);
  return *describe(std::get<FullyConnected>(*operation.op), input, filter);
}

Multiplier channel_multiplier(const Operation& operation, int32_t channel) {
  const float input_scale = operation.input().quantization.scale();
  const float filter_scale = operation.input(kFilterInput).quantization.scale(channel);
  // TensorFlow Lite's uint8 kernels round the product to float32 first, and its int8 kernels do not.
  const double product =
      operation.input().type == DataType::u8 ? double{input_scale * filter_scale} : double{input_scale} * filter_scale;
  return to_multiplier(product / operation.output().quantization.scale());
}

}  // namespace tandem
