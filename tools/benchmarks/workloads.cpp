#include "tools/benchmarks/workloads.h"

#include "core/errors.h"
#include "core/tensor_info.h"

namespace tandem::benchmarks {
namespace {

using enum DataType;
using Workloads = std::vector<Workload>;

/// Grows the first axis until a tensor of this type has 256 MiB.
Shape large(DataType type, Shape shape) {
  shape[0] = static_cast<int32_t>((256 << 20) / size_of(type) / shape.elements(1, shape.rank()));
  return shape;
}

void add_arithmetic(Workloads& all) {
  const auto image = [](DataType type) { return large(type, {1, 256, 256, 64}); };
  for (const DataType type : {u8, i16, i32, f16, f32}) {
    all.push_back({concat("add/", type), Binary{}, {{type, image(type)}, {type, image(type)}}});
  }
  all.push_back({"add/uint8_to_int16", Binary{}, {{u8, image(i16)}, {u8, image(i16)}}, {i16}});
  all.push_back({"add/uint8_and_int16", Binary{}, {{u8, image(i16)}, {i16, image(i16)}}});
  all.push_back({"add/float32_broadcast", Binary{}, {{f32, image(f32)}, {f32, {64}}}});
  for (const DataType type : {u8, i8, i16}) {
    const std::vector inputs{scaled(type, image(type)), scaled(type, image(type), 0.03F)};
    all.push_back({concat("add/quantized_", type), Binary{}, inputs, scaled(type, {}, 0.08F)});
  }
  for (const DataType type : {i8, f32}) {
    const std::vector inputs(2, scaled(type, image(type)));
    all.push_back({concat("subtract/", type), Binary{BinaryKind::subtract}, inputs, scaled(type, {}, 0.08F)});
    all.push_back({concat("multiply/", type), Binary{BinaryKind::multiply}, inputs, scaled(type, {}, 0.3F)});
  }
}

void add_pooling(Workloads& all) {
  constexpr Extent kSquare{1, 2, 2}, kCube{2, 2, 2};
  constexpr const char* kKinds[] = {"max", "average", "l2"};
  for (const PoolKind kind : {PoolKind::max, PoolKind::average, PoolKind::l2}) {
    for (const DataType type : {u8, i8, f16, f32}) {
      if (kind == PoolKind::l2 && !is_float(type)) continue;
      const std::string name = concat(kKinds[static_cast<size_t>(kind)], "_", type);
      all.push_back({"pool2d/" + name, Pool{kind, kSquare, kSquare}, {scaled(type, large(type, {1, 256, 256, 64}))}});
      all.push_back({"pool3d/" + name, Pool{kind, kCube, kCube}, {scaled(type, large(type, {1, 16, 64, 64, 64}))}});
    }
  }
  for (const DataType type : {i8, f32}) {
    const Pool planar{.window = kSquare, .stride = kSquare, .layout = Layout::channels_first};
    all.push_back({concat("pool2d/max_nchw_", type), planar, {scaled(type, large(type, {1, 64, 256, 256}))}});
  }
}

void add_quantization(Workloads& all) {
  const Shape floats = large(f32, {1, 256, 256, 64});
  const TensorInfo bounds{f32, {floats[0], 2}};
  all.push_back({"quantize/int8", Quantize{}, {{f32, floats}}, scaled(i8)});
  all.push_back({"requantize/uint8_to_int8", Quantize{}, {scaled(u8, large(u8, floats))}, scaled(i8, {}, 0.07F)});
  all.push_back({"dequantize/int8", Dequantize{}, {scaled(i8, floats)}});
  all.push_back({"output_stage/uint8", OutputStage{.shift = 8}, {{i32, floats}, {i32, {64}}}, {}, true});
  all.push_back({"min_max/bounds", MinMax{}, {{f32, floats}}});
  all.push_back({"min_max/quantize", QuantizeMinMax{}, {{f32, floats}, bounds}});
  all.push_back({"min_max/dequantize", DequantizeMinMax{}, {{u8, floats}, bounds}});
}

void add_permutation(Workloads& all) {
  for (const DataType type : {u8, f16, f32}) {
    all.push_back({concat("permute/to_nhwc_", type), Permute{{0, 2, 3, 1}}, {{type, large(type, {1, 64, 256, 256})}}});
    all.push_back({concat("permute/to_nchw_", type), Permute{{0, 3, 1, 2}}, {{type, large(type, {1, 256, 256, 64})}}});
  }
}

void add_colour(Workloads& all) {
  const std::vector<TensorInfo> frame{{u8, {2160, 3840}}, {u8, {1080, 1920, 2}}};
  all.push_back({"colour/rgb888", ConvertColour{.to = PixelFormat::rgb888}, frame});
  all.push_back({"colour/rgba8888", ConvertColour{.to = PixelFormat::rgba8888}, frame});
  all.push_back({"colour/yuv444", ConvertColour{.to = PixelFormat::yuv444}, frame});
  all.push_back({"colour/prepare_frame", PrepareFrame{.quarter_turns = 1, .height = 224, .width = 224}, frame});
}

void add_convolution(Workloads& all) {
  constexpr Padding kSame{.same = true};
  const TensorInfo input = scaled(i8, {1, 56, 56, 64}), bias{i32, {64}}, output = scaled(i8, {}, 4);
  for (const int32_t taps : {1, 3, 5}) {
    const std::vector inputs{input, scaled(i8, {64, taps, taps, 64}), bias};
    all.push_back({concat("convolution/int8_", taps, "x", taps), Conv2D{.padding = kSame}, inputs, output, true});
  }
  const std::vector inputs{input, scaled(i8, {1, 3, 3, 64}), bias};
  all.push_back({"depthwise/int8_3x3", DepthwiseConv2D{.padding = kSame}, inputs, output, true});
}

}  // namespace

Workloads workloads() {
  Workloads all;
  for (const auto add : {add_arithmetic, add_pooling, add_quantization, add_permutation, add_colour, add_convolution}) {
    add(all);
  }
  return all;
}

}  // namespace tandem::benchmarks
