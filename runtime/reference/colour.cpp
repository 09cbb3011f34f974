#include "core/ops/colour.h"

#include "core/ops/quantize.h"
#include "runtime/reference/operators.h"

namespace tandem::reference {
namespace {

using Pixel = std::array<int32_t, 3>;

class Frame {
 public:
  Frame(const FrameFormat& format, const Task& task)
      : k_(coefficients_of(format)), luma_(task.input(0)), chroma_(task.input(1)) {}

  Pixel yuv(int32_t x, int32_t y) const {
    const auto chroma = [&](int32_t byte) { return chroma_.integer(index_of({y / 2, x / 2, byte}, chroma_.shape())); };
    return {luma_.integer(index_of({y, x}, luma_.shape())), chroma(k_.u_index), chroma(1 - k_.u_index)};
  }

  Pixel rgb(int32_t x, int32_t y) const {
    const Pixel stored = yuv(x, y);
    const int32_t grey = k_.luma * (stored[0] - k_.black) + (1 << (kColourBits - 1));
    const int32_t u = stored[1] - 128;
    const int32_t v = stored[2] - 128;
    Pixel pixel{grey + k_.red_v * v, grey + k_.green_u * u + k_.green_v * v, grey + k_.blue_u * u};
    for (int32_t& value : pixel) value = std::clamp(value >> kColourBits, 0, 255);
    return pixel;
  }

  /// With kBlendBits fraction bits.
  int32_t blend(FrameTap x, FrameTap y, int channel) const {
    const auto mix = [](int32_t first, int32_t second, int32_t weight) {
      return first * ((1 << kWeightBits) - weight) + second * weight;
    };
    const auto along = [&](int32_t line) {
      return mix(rgb(x.first, line)[channel], rgb(x.second, line)[channel], x.weight);
    };
    constexpr int kExcess = 2 * kWeightBits - kBlendBits;
    return (mix(along(y.first), along(y.second), y.weight) + (1 << (kExcess - 1))) >> kExcess;
  }

 private:
  ColourCoefficients k_;
  Elements luma_, chroma_;
};

}  // namespace

void compute(const ConvertColour& op, const Task& task) {
  const Frame frame(op.from, task);
  const Elements output = task.output();
  for (const int64_t index : task.share()) {
    const Coordinates at = coordinates_of(index, output.shape());
    if (op.to == PixelFormat::yuv444) {
      for (size_t plane = 0; plane < 3; ++plane) task.output(plane).set_integer(index, frame.yuv(at[1], at[0])[plane]);
    } else {
      output.set_integer(index, at[2] == 3 ? 255 : frame.rgb(at[1], at[0])[at[2]]);
    }
  }
}

void compute(const PrepareFrame& op, const Task& task) {
  const Frame frame(op.from, task);
  const FrameSampling sampling = sampling_of(task.operation());
  const Elements output = task.output();
  for (const int64_t index : task.share()) {
    const Coordinates at = coordinates_of(index, output.shape());
    const int32_t channel = at[3];
    const FrameTap x = sampling.x.tap(at[sampling.transposed ? 1 : 2]);
    const FrameTap y = sampling.y.tap(at[sampling.transposed ? 2 : 1]);
    const int32_t value = frame.blend(x, y, channel);
    if (is_float(output.info().type)) {
      output.set_real(index,
                      (static_cast<float>(value) / (1 << kBlendBits) - op.mean[channel]) / op.deviation[channel]);
    } else {
      const Requantization requantize{sampling.mean[channel], sampling.gain[channel],
                                      output.info().quantization.zero_point(), range_of(output.info().type)};
      output.set_integer(index, requantize(value));
    }
  }
}

}  // namespace tandem::reference
