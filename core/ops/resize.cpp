#include "core/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/ops/definition.h"

namespace tandem {
namespace {

/// The step between samples is `input` / `output`.
struct Ratio {
  int32_t input, output;
};

float position_in_float(const Resize& op, Ratio ratio, int32_t index) {
  const float step = static_cast<float>(ratio.input) / static_cast<float>(ratio.output);
  return (static_cast<float>(index) + (op.half_pixel_centres ? 0.5F : 0)) * step;
}

/// TensorFlow Lite rounds the step to 10 fractional bits for signed integers, and its samples drift accordingly.
double position_in_fixed_point(const Resize& op, Ratio ratio, int32_t index) {
  const int64_t step = (int64_t{1024} * ratio.input + ratio.output / 2) / ratio.output;
  const int64_t position = index * step + (op.half_pixel_centres ? step / 2 : 0);
  return static_cast<double>(position) / 1024;
}

}  // namespace

OpSchema schema_of(const Resize& op) {
  return {pick_name(op.interpolation, {"RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"})};
}

OpTraits traits_of(const Resize& /*op*/) {
  return {.rows = image_lines,
          .reads = ReadPattern::any,
          .extra_cost = resampling_cost,
          .magnitude = Magnitude::like_inputs,
          .sensitivity = Sensitivity::ordinary,
          .precise_in_half = true,
          .rewrites = Rewrites{}};
}

Status infer(const Resize& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  TANDEM_TRY(check_enum("interpolation", op.interpolation, Interpolation::bilinear));
  const TensorInfo& input = inputs[0].info;
  if (input.shape.rank() != 4) return invalid("the input must have 4 axes, not ", input.shape);
  if (input.shape[1] == 0 || input.shape[2] == 0) return invalid(input.shape, " has no pixels to sample");
  if (op.height < 1 || op.width < 1) return invalid("the size ", Shape{op.height, op.width}, " must be positive");
  if (op.interpolation == Interpolation::bilinear) {
    if (op.align_corners && op.half_pixel_centres) return invalid("corners and half-pixel centres cannot both align");
    TANDEM_TRY(check_type("input", input, {DataType::f32, DataType::f16, DataType::u8, DataType::i8, DataType::i16}));
  }
  outputs[0].shape = {input.shape[0], op.height, op.width, input.shape[3]};
  return keep_elements(input, outputs[0]);
}

ResizeTap resize_tap(const Operation& operation, int axis, int32_t index) {
  const auto& op = std::get<Resize>(*operation.op);
  const int32_t last = operation.input().shape[axis] - 1;
  const int32_t count = operation.output().shape[axis];
  const Ratio ratio = op.align_corners && count > 1 ? Ratio{last, count - 1} : Ratio{last + 1, count};
  double position = position_in_float(op, ratio, index);
  if (op.interpolation == Interpolation::nearest) {
    const auto nearest =
        static_cast<int32_t>(std::min<double>(op.align_corners ? std::round(position) : position, last));
    return {nearest, nearest};
  }
  const DataType type = operation.input().type;
  if (type == DataType::i8 || type == DataType::i16) position = position_in_fixed_point(op, ratio, index);
  position = std::clamp<double>(position - (op.half_pixel_centres ? 0.5 : 0), 0, last);
  const double fraction = position - std::floor(position);
  return {static_cast<int32_t>(position), static_cast<int32_t>(std::ceil(position)), static_cast<float>(fraction),
          static_cast<int32_t>(std::lround(fraction * (1 << kResizeWeightBits)))};
}

std::vector<ResizeTap> resize_taps(const Operation& operation, int axis) {
  std::vector<ResizeTap> taps(operation.output().shape[axis]);
  for (int32_t index = 0; index < std::ssize(taps); ++index) taps[index] = resize_tap(operation, axis, index);
  return taps;
}

}  // namespace tandem
