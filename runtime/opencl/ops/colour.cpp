// Operators on camera frames.

#include "core/ops/colour.h"

#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {
namespace {

Colours colours_of(const FrameFormat& format) {
  const ColourCoefficients k = coefficients_of(format);
  return {k.black, k.luma, k.red_v, k.green_u, k.green_v, k.blue_u, k.u_index};
}

void write_convert_colour(const Request& request, KernelSpec& spec) {
  constexpr int32_t kPixels = 8;
  const Operation& head = request.head();
  const ConvertColour& op = *request.op<ConvertColour>();
  const Shape& frame = head.input().shape;
  Launch launch{.kernel = "convert_colour",
                .options = BuildOptions()
                               .define("COLOUR_BITS", kColourBits)
                               .define("LANES", kPixels)
                               .define("CHANNELS", op.to == PixelFormat::yuv444 ? 1 : head.output().shape[-1]),
                .tensors = {spec.input(request.chain, 0), spec.input(request.chain, 1)},
                .parameters = bytes_of(colours_of(op.from)),
                .grid = {.units = frame.elements(), .line = frame[1], .block = kPixels}};
  for (size_t index = 0; index < head.outputs.size(); ++index) launch.tensors.push_back(KernelSpec::output(index));
  spec.launches.push_back(std::move(launch));
}

std::vector<int32_t> taps_of(const FrameAxis& axis, int32_t count) {
  std::vector<int32_t> taps;
  for (int32_t index = 0; index < count; ++index) {
    const FrameTap tap = axis.tap(index);
    taps.insert(taps.end(), {tap.first, tap.second, tap.weight});
  }
  return taps;
}

void write_prepare_frame(const Request& request, KernelSpec& spec) {
  const Operation& head = request.head();
  const PrepareFrame& op = *request.op<PrepareFrame>();
  const TensorInfo& output = head.output();
  const FrameSampling sampling = sampling_of(head);
  FrameParameters p{
      .colours = colours_of(op.from), .frame_width = head.input().shape[1], .transposed = sampling.transposed};
  for (size_t channel = 0; channel < 3; ++channel) {
    p.mean[channel] = op.mean[channel];
    p.deviation[channel] = op.deviation[channel];
    if (is_float(output.type)) continue;
    p.stage[channel] = stage_of(
        {sampling.mean[channel], sampling.gain[channel], output.quantization.zero_point(), range_of(output.type)});
  }
  const Region x_taps = spec.table(taps_of(sampling.x, sampling.transposed ? op.height : op.width));
  const Region y_taps = spec.table(taps_of(sampling.y, sampling.transposed ? op.width : op.height));
  spec.launches.push_back(
      {.kernel = "prepare_frame",
       .options = summing_options(output.type, request.traits)
                      .define("COLOUR_BITS", kColourBits)
                      .define("WEIGHT_BITS", kWeightBits)
                      .define("BLEND_BITS", kBlendBits),
       .tensors = {spec.input(request.chain, 0), spec.input(request.chain, 1), x_taps, y_taps, KernelSpec::output()},
       .parameters = bytes_of(p),
       .grid = {.units = int64_t{op.height} * op.width, .line = op.width}});
}

constexpr Variant kColourVariants[] = {
    {"convert_colour", fit_any<ConvertColour>, write_convert_colour},
    {"prepare_frame", fit_any<PrepareFrame>, write_prepare_frame},
};

}  // namespace

std::span<const Variant> colour_variants() { return kColourVariants; }

}  // namespace tandem::opencl
