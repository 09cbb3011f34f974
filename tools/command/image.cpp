#include "tools/command/image.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/errors.h"
#include "tools/command/image_file.h"
#include "tools/command/values.h"

namespace tandem::command {
namespace {

struct Frame {
  int32_t height;
  int32_t width;
  int32_t channels;
  bool planar = false;
};

std::optional<Frame> frame_of(const Shape& shape) {
  const auto is_channels = [](int32_t extent) { return extent == 1 || extent == 3 || extent == 4; };
  const bool one_of_batch = shape.rank() == 4 && shape[0] == 1;
  if (shape.elements() == 0) return std::nullopt;
  if ((one_of_batch || shape.rank() == 3) && is_channels(shape[-1])) return Frame{shape[-3], shape[-2], shape[-1]};
  if (one_of_batch && is_channels(shape[1])) return Frame{shape[2], shape[3], shape[1], true};
  const bool grey = shape.rank() == 2 || (shape.rank() == 3 && shape[0] == 1);
  if (grey && shape[-2] > 1) return Frame{shape[-2], shape[-1], 1};
  return std::nullopt;
}

/// Resizes the middle axis of [outer, from, inner] with a triangle filter. That is bilinear interpolation, widened when
/// shrinking so that every pixel counts.
template <class T>
std::vector<float> resize_axis(const std::vector<T>& values, size_t outer, int32_t from, int32_t to, size_t inner) {
  const double step = static_cast<double>(from) / to;
  const double radius = std::max(step, 1.0);
  std::vector<float> resized(outer * to * inner);
  for (int32_t i = 0; i < to; ++i) {
    const double centre = (i + 0.5) * step - 0.5;
    const int32_t first = std::max(0, static_cast<int32_t>(std::ceil(centre - radius)));
    const int32_t last = std::min(from - 1, static_cast<int32_t>(std::floor(centre + radius)));
    const auto weight_of = [&](int32_t tap) { return 1 - std::abs(tap - centre) / radius; };
    double total = 0;
    for (int32_t tap = first; tap <= last; ++tap) total += weight_of(tap);
    for (int32_t tap = first; tap <= last; ++tap) {
      const auto weight = static_cast<float>(weight_of(tap) / total);
      for (size_t o = 0; o < outer; ++o) {
        const T* source = &values[(o * from + tap) * inner];
        float* sum = &resized[(o * to + i) * inner];
        for (size_t k = 0; k < inner; ++k) sum[k] += weight * source[k];
      }
    }
  }
  return resized;
}

}  // namespace

Status validate(const PixelScaling& scaling) {
  for (const auto* values : {&scaling.mean, &scaling.deviation}) {
    const bool finite = std::ranges::all_of(*values, [](float value) { return std::isfinite(value); });
    if (!finite || (values->size() != 1 && values->size() != 3)) {
      return invalid("--mean and --std each take one number, or three as R,G,B");
    }
  }
  return std::ranges::count(scaling.deviation, 0.0F) > 0 ? invalid("--std cannot be 0") : Status();
}

Status read_image(std::string_view file, const PixelScaling& scaling, const Tensor& tensor) {
  const std::optional<Frame> frame = frame_of(tensor.info().shape);
  if (!frame) return invalid("is an image, and that is not the shape of one");
  const auto channels = static_cast<size_t>(frame->channels);
  if (channels != 3 && (scaling.mean.size() > 1 || scaling.deviation.size() > 1)) {
    return invalid("is to be scaled as three channels");
  }
  TANDEM_ASSIGN(const Image image, decode_image(file, frame->channels));
  const std::vector<float> rows = resize_axis(image.pixels, 1, image.height, frame->height, image.width * channels);
  const std::vector<float> pixels = resize_axis(rows, frame->height, image.width, frame->width, channels);

  for (size_t i = 0; i < pixels.size(); ++i) {
    const size_t channel = i % channels;
    const size_t index = frame->planar ? channel * (pixels.size() / channels) + i / channels : i;
    const float pixel = std::clamp(std::round(pixels[i]), 0.0F, 255.0F);
    if (tensor.info().type == DataType::u8) {
      tensor.data<uint8_t>()[index] = static_cast<uint8_t>(pixel);
    } else {
      const float mean = scaling.mean[channel % scaling.mean.size()];
      set_real(tensor, index, (pixel - mean) / scaling.deviation[channel % scaling.deviation.size()]);
    }
  }
  return {};
}

}  // namespace tandem::command
