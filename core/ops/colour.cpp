#include "core/ops/colour.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"

namespace tandem {
namespace {

/// Keeps a mean, with kBlendBits fraction bits, within int32.
constexpr float kLargestMean = 65536;

Status check_frame(const FrameFormat& format, std::span<const Operand> inputs) {
  TANDEM_TRY(check_enum("chroma order", format.order, ChromaOrder::nv12));
  TANDEM_TRY(check_enum("colour matrix", format.matrix, ColourMatrix::bt601));
  TANDEM_TRY(check_enum("colour range", format.range, ColourRange::limited));
  const TensorInfo& luma = inputs[0].info;
  const TensorInfo& chroma = inputs[1].info;
  TANDEM_TRY(check_plain("luma", luma));
  TANDEM_TRY(check_plain("chroma", chroma));
  if (luma.type != DataType::u8 || luma.shape.rank() != 2) return invalid("luma must be uint8 [H,W], not ", luma);
  if (luma.shape[0] % 2 != 0 || luma.shape[1] % 2 != 0) {
    return invalid("a frame's height and width must be even, not ", luma.shape);
  }
  const Shape halved{luma.shape[0] / 2, luma.shape[1] / 2, 2};
  if (chroma.type != DataType::u8 || chroma.shape != halved) {
    return invalid("chroma must be uint8 ", halved, " for luma ", luma.shape, ", not ", chroma);
  }
  return {};
}

Rectangle crop_of(const PrepareFrame& op, const Shape& luma) {
  const Rectangle& crop = op.crop;
  return (crop.left | crop.top | crop.width | crop.height) == 0 ? Rectangle{0, 0, luma[1], luma[0]} : crop;
}

FrameAxis frame_axis(int32_t low, int32_t extent, int32_t outputs, bool reversed) {
  constexpr int64_t kOne = int64_t{1} << 32;
  const int32_t high = low + extent - 1;
  const int64_t step = extent * kOne / outputs;
  const int64_t inset = (step - kOne) / 2;
  const int64_t rounding = kOne >> (kWeightBits + 1);
  return {(reversed ? high * kOne - inset : low * kOne + inset) + rounding, reversed ? -step : step, low, high};
}

int64_t chroma_lines(const Operation& operation) { return operation.input(1).shape[0]; }

}  // namespace

OpSchema schema_of(const ConvertColour& op) {
  return {.name = "CONVERT_COLOUR", .inputs = 2, .outputs = op.to == PixelFormat::yuv444 ? 3 : 1};
}

OpTraits traits_of(const ConvertColour& /*op*/) { return opaque_traits(chroma_lines, no_extra_cost); }

Status infer(const ConvertColour& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_enum("pixel format", op.to, PixelFormat::yuv444));
  TANDEM_TRY(check_frame(op.from, inputs));
  for (TensorInfo& output : outputs) {
    output.shape = inputs[0].info.shape;
    if (op.to != PixelFormat::yuv444) output.shape.push_back(op.to == PixelFormat::rgb888 ? 3 : 4);
    TANDEM_TRY(require_type(output, DataType::u8));
    TANDEM_TRY(check_plain("output", output));
  }
  return {};
}

OpSchema schema_of(const PrepareFrame& /*op*/) { return {"PREPARE_FRAME", 2}; }

OpTraits traits_of(const PrepareFrame& /*op*/) { return opaque_traits(image_lines, resampling_cost); }

// The output defaults to float32. An 8-bit one that is not quantized has a scale of 1 and a zero point of 0.
Status infer(const PrepareFrame& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_frame(op.from, inputs));
  const Shape& luma = inputs[0].info.shape;
  const Rectangle crop = crop_of(op, luma);
  if (crop.left < 0 || crop.top < 0 || crop.width < 1 || crop.height < 1 || crop.width > luma[1] - crop.left ||
      crop.height > luma[0] - crop.top) {
    return invalid("a crop of width ", crop.width, " and height ", crop.height, " from (", crop.left, ", ", crop.top,
                   ") is empty or leaves the frame ", luma);
  }
  if (op.quarter_turns < 0 || op.quarter_turns > 3)
    return invalid("quarter_turns is ", op.quarter_turns, ", not 0 to 3");
  if (op.height < 1 || op.width < 1) return invalid("the output's height and width must be at least 1");
  for (size_t channel = 0; channel < op.mean.size(); ++channel) {
    const float mean = op.mean[channel];
    const float deviation = op.deviation[channel];
    if (!(std::abs(mean) <= kLargestMean)) return invalid("the mean ", mean, " is not within ", kLargestMean, " of 0");
    if (!std::isnormal(deviation) || deviation < 0)
      return invalid("the deviation ", deviation, " is not a positive number");
  }
  TensorInfo& output = outputs[0];
  if (output.type == DataType::none) output.type = DataType::f32;
  output.shape = {1, op.height, op.width, 3};
  return check_type("output", output, {DataType::f32, DataType::u8, DataType::i8});
}

ColourCoefficients coefficients_of(const FrameFormat& format) {
  const bool bt709 = format.matrix == ColourMatrix::bt709;
  const bool limited = format.range == ColourRange::limited;
  const auto fixed = [](double factor) { return static_cast<int32_t>(std::lround(std::ldexp(factor, kColourBits))); };
  const double stretch = limited ? 255.0 / 224 : 1;
  return {.black = limited ? 16 : 0,
          .luma = fixed(limited ? 255.0 / 219 : 1),
          .red_v = fixed(stretch * (bt709 ? 1.5748 : 1.402)),
          .green_u = fixed(stretch * (bt709 ? -0.1873 : -0.3441)),
          .green_v = fixed(stretch * (bt709 ? -0.4681 : -0.7141)),
          .blue_u = fixed(stretch * (bt709 ? 1.8556 : 1.772)),
          .u_index = format.order == ChromaOrder::nv12 ? 0 : 1};
}

FrameTap FrameAxis::tap(int32_t index) const {
  const int64_t position = std::clamp((start + index * step) >> (32 - kWeightBits), int64_t{low} << kWeightBits,
                                      int64_t{high} << kWeightBits);
  const auto first = static_cast<int32_t>(position >> kWeightBits);
  return {first, std::min(first + 1, high), static_cast<int32_t>(position % (1 << kWeightBits))};
}

FrameSampling sampling_of(const Operation& operation) {
  const auto& op = std::get<PrepareFrame>(*operation.op);
  const Rectangle crop = crop_of(op, operation.input().shape);
  const int32_t turns = op.quarter_turns;
  const bool transposed = turns % 2 == 1;
  FrameSampling sampling{
      .x = frame_axis(crop.left, crop.width, transposed ? op.height : op.width, turns >= 2),
      .y = frame_axis(crop.top, crop.height, transposed ? op.width : op.height, turns == 1 || turns == 2),
      .transposed = transposed};
  const double scale = operation.output().quantization.scale();
  for (size_t channel = 0; channel < op.mean.size(); ++channel) {
    sampling.mean[channel] = static_cast<int32_t>(std::lround(std::ldexp(op.mean[channel], kBlendBits)));
    sampling.gain[channel] = to_multiplier(std::ldexp(1 / (op.deviation[channel] * scale), -kBlendBits));
  }
  return sampling;
}

}  // namespace tandem
