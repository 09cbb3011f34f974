#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {
namespace {

using enum DataType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Integers that are often at the ends of their type.
Input extreme(const TensorInfo& info) {
  if (is_float(info.type)) return {info};
  const double min = range_of(info.type).min;
  const double max = range_of(info.type).max;
  return {.info = info, .interval = Interval{min, max}, .special = {min, max, min + 1, max - 1, 0, 1, 3}};
}

/// The first is large enough for several threads; the second is a scalar.
Shape nth_shape(Random& random, int n) {
  if (n == 0) return {2, 23, 31, 37};
  return small_shape(random, n == 1 ? 0 : random.between(1, kMaxRank));
}

struct BinaryTypes {
  DataType a, b, output;
  bool is_quantized = false;
};

Case binary_case(Random& random, BinaryTypes types, Binary op, const Shape& a, const Shape& b) {
  const auto info = [&](DataType type, const Shape& shape) {
    return types.is_quantized ? quantized(random, type, shape) : TensorInfo{type, shape};
  };
  if (types.is_quantized || is_float(types.a) || random.one_in(4)) op.activation = any_activation(random);
  Step step{op, {extreme(info(types.a, a)), extreme(info(types.b, b))}, info(types.output, {})};
  if (types.a == i32 && random.one_in(2)) step.inputs[1].interval = step.inputs[0].interval = Interval{-70000, 70000};
  if (types.is_quantized) {
    const Quantization& q = step.output.quantization;
    const float fit = op.kind == BinaryKind::multiply ? 4 : 2;
    step.output.quantization = {q.scale() * random.pick({fit, fit, fit, fit, 1e-7F, 1e-3F, 1e3F}), q.zero_point()};
    if (random.one_in(8)) step.inputs[random.between(0, 1)].info.quantization = {random.pick({1e-12F, 40.0F}), 0};
    if (random.one_in(8))
      step.inputs[0].info.quantization = step.output.quantization = step.inputs[1].info.quantization;
  }
  if (random.one_in(5)) {
    step.inputs[random.between(0, 1)].constant = true;
  } else if (a == b && a.rank() > 0 && random.one_in(2)) {
    // Resizing may also start a broadcast.
    step.inputs[0].resized = grown(a, -1, 3);
    step.inputs[1].resized = grown(a, -1, random.one_in(2) ? 3 : 1 - a[-1]);
  }
  return {{step}, concat(op.overflow == Overflow::wrap ? "wrap" : "saturate", " activation ", describe(op.activation))};
}

/// Every pair of bytes, a few of which come so near a tie that a kernel cannot merely estimate the result.
Case all_pairs_case(Random& random, DataType type, BinaryKind kind) {
  std::vector<double> bytes(256);
  std::iota(bytes.begin(), bytes.end(), range_of(type).min);
  const float spread = kind == BinaryKind::multiply ? 4 : 1;
  TensorInfo output = quantized(random, type);
  output.quantization = {output.quantization.scale() * spread, output.quantization.zero_point()};
  return {{{Binary{kind},
            {{.info = quantized(random, type, {256, 1}), .listed = bytes},
             {.info = quantized(random, type, {256}), .listed = bytes}},
            output}}};
}

Case unary_case(Random& random, const Op& op, Input input, const TensorInfo& output = {}) {
  if (input.info.shape.rank() > 0 && !input.info.quantization.is_per_channel() && random.one_in(4)) {
    input.resized = grown(input.info.shape, 0, 2);
  }
  return {{{op, {std::move(input)}, output}}};
}

/// Floats on and beside the ties between stored values, and some that no type holds.
Input floats_to_quantize(Random& random, const Shape& shape, const TensorInfo& output) {
  const float scale = output.quantization.scale();
  const int32_t reach = range_of(output.type).max - range_of(output.type).min;
  Input input{.info = {f32, shape},
              .interval = Interval{-0.7 * reach * scale, 0.7 * reach * scale},
              .special = {kInfinity, -kInfinity, std::nan(""), 1e30, -1e30, 3e9 * scale, -0.0, 0.49999997F * scale}};
  for (int i = 0; i < 40; ++i) {
    const float tie = (static_cast<float>(random.between(-reach / 2, reach / 2)) + 0.5F) * scale;
    input.special.insert(input.special.end(), {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)});
  }
  return input;
}

std::vector<Input> frame(int32_t height, int32_t width, bool resized) {
  std::vector<Input> planes{{{u8, {height, width}}}, {{u8, {height / 2, width / 2, 2}}}};
  if (resized) {
    planes[0].resized = Shape{height + 2, width + 6};
    planes[1].resized = Shape{height / 2 + 1, width / 2 + 3, 2};
  }
  return planes;
}

FrameFormat nth_format(int n) {
  return {static_cast<ChromaOrder>(n & 1), static_cast<ColourMatrix>(n >> 1 & 1), static_cast<ColourRange>(n >> 2 & 1)};
}

Case prepare_frame_case(Random& random, int n) {
  const bool large = n < 3;
  const int32_t height = large ? 90 : 2 * random.between(1, 12);
  const int32_t width = large ? 122 : 2 * edgy_size(random);
  PrepareFrame op{.from = nth_format(random.between(0, 7)),
                  .quarter_turns = n % 4,
                  .height = large ? 56 : random.between(1, 20),
                  .width = large ? 75 : edgy_size(random)};
  if (!random.one_in(3)) {
    op.crop = {.left = random.between(0, width - 1), .top = random.between(0, height - 1)};
    op.crop.width = random.between(1, width - op.crop.left);
    op.crop.height = random.between(1, height - op.crop.top);
  }
  TensorInfo output{std::array{f32, u8, i8}[n % 3]};
  if (!random.one_in(4)) {
    for (float& mean : op.mean) mean = random.real(100, 130);
    for (float& deviation : op.deviation) deviation = random.real(20, 128);
    output = quantized(random, output.type);
  }
  return {{{op, frame(height, width, random.one_in(4)), output}},
          concat(op.quarter_turns, " turns, crop ", Shape{op.crop.left, op.crop.top, op.crop.width, op.crop.height})};
}

}  // namespace

Cases binary_cases(Random& random) {
  constexpr BinaryTypes kTypes[] = {{f32, f32, f32},    {f16, f16, f16},    {u8, u8, u8},         {u8, u8, i16},
                                    {u8, i16, i16},     {i16, u8, i16},     {i16, i16, i16},      {i32, i32, i32},
                                    {u8, u8, u8, true}, {i8, i8, i8, true}, {i16, i16, i16, true}};
  Cases cases;
  for (const BinaryTypes& types : kTypes) {
    for (const BinaryKind kind : {BinaryKind::add, BinaryKind::subtract, BinaryKind::multiply}) {
      const bool may_wrap = !types.is_quantized && !is_float(types.a);
      for (int n = 0; n < 18; ++n) {
        const Binary op{kind, may_wrap && n % 2 == 1 ? Overflow::wrap : Overflow::saturate};
        const Shape shape = n == 0 && kind != BinaryKind::add ? Shape{517} : nth_shape(random, n);
        const Shape a = n >= 6 && n % 3 != 0 ? broadcast_from(random, shape) : shape;
        const Shape b = n >= 6 && n % 3 != 1 ? broadcast_from(random, shape) : shape;
        cases.push_back(binary_case(random, types, op, a, b));
      }
    }
    for (const Shape& other : {Shape{3}, Shape{90, 1}, Shape{}})
      cases.push_back(binary_case(random, types, {}, {41, 90, 3}, other));
    // Whole vectors, of which a GPU's work-items take several each.
    for (const Shape& other : {Shape{2, 1, 1, 16}, Shape{2, 23, 25, 16}}) {
      const Binary op{random.pick({BinaryKind::add, BinaryKind::multiply})};
      cases.push_back(binary_case(random, types, op, {2, 23, 25, 16}, other));
    }
  }
  for (int i = 0; i < 24; ++i) {
    cases.push_back(all_pairs_case(random, i % 2 == 0 ? i8 : u8, static_cast<BinaryKind>(i % 3)));
  }
  return cases;
}

Cases quantize_cases(Random& random) {
  Cases cases;
  for (int n = 0; n < 12; ++n) {
    for (const DataType type : {u8, i8, i16}) {
      TensorInfo stored = quantized(random, type, nth_shape(random, n));
      if (n % 4 == 3) stored.quantization = {random.pick({1.0F, 0.25F, 1.0F / 255}), random.between(0, 127)};
      cases.push_back(unary_case(random, Quantize{}, floats_to_quantize(random, stored.shape, stored), stored));
      cases.push_back(unary_case(random, Dequantize{}, extreme(stored)));
      for (const DataType to : {u8, i8, i16}) {
        TensorInfo output = quantized(random, to);
        const int32_t shifted = stored.quantization.zero_point() + range_of(to).min - range_of(type).min;
        if (n % 3 == 0 && is_8bit(type) && is_8bit(to)) output.quantization = {stored.quantization.scale(), shifted};
        if (n % 6 == 5) output.quantization = {random.pick({1e-12F, 1e-6F, 1e9F}), 7};
        cases.push_back(unary_case(random, Quantize{}, extreme(stored), output));
      }
      if (stored.shape.rank() == 0) continue;
      const int axis = random.between(0, stored.shape.rank() - 1);
      std::vector<float> scales(stored.shape[axis]);
      for (float& scale : scales) scale = random.real(0, 0.1);
      stored.quantization = Quantization::per_channel(scales, axis);
      cases.push_back(unary_case(random, Dequantize{}, {.info = stored, .constant = random.one_in(2)}));
    }
    Input halves{.info = {f16, nth_shape(random, n)}};
    if (n % 3 == 2) halves.special = {kInfinity, -kInfinity, std::nan(""), 65504, 6e-8, -0.0};
    cases.push_back(unary_case(random, Dequantize{}, halves));
  }
  return cases;
}

Cases output_stage_cases(Random& random) {
  constexpr int32_t kMax = std::numeric_limits<int32_t>::max();
  Cases cases;
  for (int n = 0; n < 126; ++n) {
    OutputStage op{.multiplier = random.pick(
                       {0, 1, 1 << 30, 1 << 30, kMax, random.between(0, kMax), random.between(1 << 30, kMax)}),
                   .shift = (n / 2 + 40) % 63 - 31,
                   .offset = random.one_in(12) ? random.pick({kMax, -kMax - 1}) : random.between(-128, 128)};
    if (random.one_in(3)) {
      op.min = random.between(-200, 50);
      op.max = random.between(op.min, 300);
    }
    const Shape shape = n < 2 ? nth_shape(random, 0) : small_shape(random, random.between(1, 4));
    const double reach = std::clamp(std::ldexp(200, op.shift), 2.0, 1.0 * kMax);
    Step step{op, {extreme({i32, shape})}, {n % 2 == 0 ? u8 : i8}};
    if (!random.one_in(3)) step.inputs.emplace_back(extreme({i32, {shape[-1]}})).constant = random.one_in(2);
    for (Input& input : step.inputs) {
      input.interval = {-reach, reach};
      if (!random.one_in(3)) input.special.clear();
    }
    if (shape.rank() > 1 && random.one_in(4)) step.inputs[0].resized = grown(shape, 0);
    cases.push_back({{step}, concat("multiplier ", op.multiplier, " shift ", op.shift, " offset ", op.offset)});
  }
  return cases;
}

Cases movement_cases(Random& random) {
  Cases cases;
  const auto add = [&](DataType type, const Shape& shape, const Permute& op) {
    cases.push_back(unary_case(random, op, {{type, shape}}));
    cases.back().note = to_string(Shape(op.order));
  };
  for (const DataType type : {u8, f16, f32, i64}) {
    for (int n = 0; n < 30; ++n) {
      Shape shape = nth_shape(random, n);
      if (shape.rank() > 1 && shape.rank() < 5 && n > 0) shape[random.between(0, shape.rank() - 2)] = edgy_size(random);
      Permute op;
      for (int axis = 1; axis < shape.rank(); ++axis) std::swap(op.order[axis], op.order[random.between(0, axis)]);
      add(type, shape, op);
    }
    for (const int32_t channels : {2, 3, 4, 16, 67}) {
      add(type, {2, channels, 13, 11}, {{0, 2, 3, 1}});
      add(type, {2, 13, 11, channels}, {{0, 3, 1, 2}});
    }
    // Depth to space, whose runs are shorter than a vector.
    for (const int32_t run : {2, 3, 4, 6, 12}) add(type, {5, 150, 2, run}, {{0, 2, 1, 3}});
    add(type, {263, 301}, {{1, 0}});
    // Large enough to go through scratch memory, with rows a power of two apart on either side.
    const auto planes = static_cast<int32_t>(560 / size_of(type)) + 1;
    if (type != i64) add(type, {planes, 2048}, {{1, 0}});
    if (type == f16) add(type, {3, 1024, 187}, {{0, 2, 1}});
    if (type == f32) add(type, {1, 13, 20500}, {{0, 2, 1}});
    for (int n = 0; n < 4; ++n) cases.push_back(unary_case(random, Reshape{{-1, 1}}, {{type, nth_shape(random, n)}}));
  }
  return cases;
}

Cases colour_cases(Random& random) {
  Cases cases;
  for (int n = 0; n < 72; ++n) {
    const ConvertColour op{nth_format(n), static_cast<PixelFormat>(n % 3)};
    const bool large = n < 3;
    cases.push_back(
        {{{op, frame(large ? 120 : 2 * random.between(1, 4), large ? 162 : 2 * edgy_size(random), random.one_in(4))}},
         concat("format ", n % 8)});
  }
  for (int n = 0; n < 48; ++n) cases.push_back(prepare_frame_case(random, n));
  return cases;
}

}  // namespace tandem::test
