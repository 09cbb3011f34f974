#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {
namespace {

constexpr DataType kLayerTypes[] = {DataType::f32, DataType::i8, DataType::u8};

struct Types {
  DataType input, filter, bias;
};

/// The types that fewer models use, which get a sample of the shapes.
constexpr Types kRarerTypes[] = {
    {DataType::f32, DataType::i8, DataType::f32},
    {DataType::f16, DataType::f16, DataType::f16},
    {DataType::i16, DataType::i8, DataType::i64},
    {DataType::i16, DataType::i8, DataType::i32},
};

/// What a quantized layer's values and scales put under stress.
enum class Stress : uint8_t {
  none,
  extremes,     ///< Only the type's lowest and highest values, whose products overflow 16-bit sums.
  large_scale,  ///< Multipliers above 1, on small sums.
  wild_scales,  ///< Multipliers from below 2^-32 to far above 1.
};

enum class Kind : uint8_t { dense, volume, depthwise, fully_connected, matrix_product };

struct Layer {
  Kind kind = Kind::dense;
  Shape input;
  Extent taps, stride, dilation;
  Padding padding{.same = true};
  int32_t outputs = 1;
  int32_t groups = 1;
};

Shape filter_shape(const Layer& layer) {
  if (layer.kind == Kind::fully_connected) return {layer.outputs, layer.input[-1]};
  if (layer.kind == Kind::matrix_product) {
    Shape shape = layer.input;
    shape[-2] = layer.outputs;
    return shape;
  }
  if (layer.kind == Kind::volume)
    return {layer.outputs, layer.taps.depth, layer.taps.height, layer.taps.width, layer.input[4] / layer.groups};
  if (layer.kind == Kind::depthwise) return {1, layer.taps.height, layer.taps.width, layer.outputs};
  return {layer.outputs, layer.taps.height, layer.taps.width, layer.input[3] / layer.groups};
}

int channel_axis(const Layer& layer) {
  return layer.kind == Kind::depthwise ? 3 : layer.kind == Kind::matrix_product ? layer.input.rank() - 2 : 0;
}

double depth_of(const Layer& layer) {
  const Shape filter = filter_shape(layer);
  return layer.kind == Kind::matrix_product ? filter[-1] : static_cast<double>(filter.elements()) / layer.outputs;
}

/// The typical size of a sum of `depth` products, each input less its zero point.
double typical_sum(const Input& input, const Input& filter, double depth) {
  double mean = 1;
  double square = 1;
  for (const Input* factor : {&input, &filter}) {
    const auto [low, high] = *factor->interval;
    const double centre = (low + high) / 2 - factor->info.quantization.zero_point();
    mean *= centre;
    square *= centre * centre + (high - low) * (high - low) / 12;
  }
  return std::sqrt(depth * square + depth * depth * mean * mean) + 1;
}

void choose_values(Random& random, Stress stress, Input& input) {
  const auto [min, max] = range_of(input.info.type);
  const double zero = input.info.quantization.zero_point();
  input.interval = Interval{1.0 * min, 1.0 * max};
  if (stress == Stress::large_scale)
    input.interval = {std::max<double>(zero - 2, min), std::min<double>(zero + 2, max)};
  if (stress == Stress::extremes)
    input.special = random.pick<std::vector<double>>({{1.0 * min}, {1.0 * min, 1.0 * max}});
}

/// Picks scales that spread the results over the output's range, except where the stress is on the scales.
void quantize_step(Random& random, const Layer& layer, Step& step) {
  const Stress stress = random.one_in(2) ? Stress::none : static_cast<Stress>(random.between(1, 3));
  Input& input = step.inputs[0];
  Input& filter = step.inputs[1];
  const DataType type = input.info.type;
  const bool symmetric = type == DataType::i16 || (type == DataType::i8 && !random.one_in(5));
  input.info = quantized(random, type, input.info.shape);
  step.output = quantized(random, type);
  filter.info.quantization = symmetric ? Quantization(1, 0) : quantized(random, type).quantization;
  choose_values(random, stress, input);
  choose_values(random, stress, filter);
  // Converters never write -128 into symmetric weights, which lets some kernels take a faster way.
  if (symmetric && is_8bit(filter.info.type) && stress != Stress::large_scale && random.one_in(2)) {
    filter.interval->low = -127;
    std::ranges::replace(filter.special, -128, -127);
  }

  const double sum = typical_sum(input, filter, depth_of(layer));
  const double bias = std::min<double>(sum, INT32_MAX);
  step.inputs[2].interval = {-bias, bias};
  const double steps = type == DataType::i16 ? 256 : 1;
  const auto scale = [&] {
    const double wild = stress == Stress::wild_scales ? random.pick({1e-13, 1e-7, 1.0, 1.0, 1e4, 1e9}) : 1;
    const double multiplier = random.real(20, 90) * steps / sum * wild;
    return static_cast<float>(multiplier * step.output.quantization.scale() / input.info.quantization.scale());
  };
  if (symmetric && filter.info.type == DataType::i8 && !random.one_in(4)) {
    std::vector<float> scales(layer.outputs);
    std::ranges::generate(scales, scale);
    filter.info.quantization = Quantization::per_channel(scales, channel_axis(layer));
  } else {
    filter.info.quantization = {scale(), filter.info.quantization.zero_point()};
  }
  if (stress == Stress::extremes) input.interval = filter.interval = std::nullopt;
}

void quantize_hybrid_filter(Random& random, const Layer& layer, double reach, Input& filter) {
  std::vector<float> scales(layer.outputs);
  std::ranges::generate(scales, [&] { return random.real(reach / 256, reach / 128); });
  filter.info.quantization =
      random.one_in(3) ? Quantization(scales[0], 0) : Quantization::per_channel(scales, channel_axis(layer));
}

Case make_case(Random& random, const Types& types, const Layer& layer) {
  const DataType type = types.input;
  const Activation activation = any_activation(random);
  Step step{.inputs = {{.info = {type, layer.input}},
                       {.info = {types.filter, filter_shape(layer)}, .constant = !random.one_in(8)},
                       {.info = {types.bias, {layer.outputs}}, .constant = !random.one_in(10)}}};
  // As in a trained layer, the results are about as large as the inputs, so that activations clamp only some.
  const double reach = std::sqrt(3 / depth_of(layer));
  if (types.filter == DataType::f32) {
    step.inputs[1].interval = {-reach, reach};
  } else if (type == DataType::f32) {
    quantize_hybrid_filter(random, layer, reach, step.inputs[1]);
  } else if (type == DataType::f16) {
    // Sums of small whole numbers are exact in half precision, in any order.
    for (Input& input : step.inputs) input.special = {-2, -1, 0, 1, 2};
  } else {
    quantize_step(random, layer, step);
  }
  if (random.one_in(8)) step.inputs[2] = {};
  if (random.one_in(16)) step.inputs.pop_back();
  if (layer.kind != Kind::matrix_product && random.one_in(4)) {
    step.inputs[0].resized = grown(layer.input, random.between(0, layer.input.rank() - 2), random.between(1, 3));
  }
  switch (layer.kind) {
    case Kind::dense: step.op = Conv2D{layer.stride, layer.dilation, layer.padding, activation}; break;
    case Kind::depthwise: step.op = DepthwiseConv2D{layer.stride, layer.dilation, layer.padding, activation}; break;
    case Kind::volume: step.op = Conv3D{layer.stride, layer.dilation, layer.padding, activation}; break;
    case Kind::matrix_product:
    case Kind::fully_connected: step.op = FullyConnected{random.one_in(2), activation}; break;
  }
  return {{step},
          concat("stride ", describe(layer.stride), " dilation ", describe(layer.dilation), " padding ",
                 describe(layer.padding), " activation ", describe(activation)),
          type == DataType::f16};
}

Types usual_types(DataType type) { return {type, type, is_float(type) ? type : DataType::i32}; }

Case make_case(Random& random, DataType type, const Layer& layer) {
  return make_case(random, usual_types(type), layer);
}

/// A square window with `same` padding, as most models have.
Layer common_layer(Kind kind, const Shape& input, int32_t outputs, int32_t taps, int32_t stride) {
  return {.kind = kind, .input = input, .taps = {1, taps, taps}, .stride = {1, stride, stride}, .outputs = outputs};
}

Layer odd_layer(Random& random, Kind kind, int32_t channels, int32_t outputs) {
  const auto extent = [&random](int32_t most) { return Extent{1, random.between(1, most), random.between(1, most)}; };
  Layer layer{.kind = kind, .taps = extent(7), .stride = extent(3), .outputs = outputs};
  if (random.one_in(2)) layer.taps.height = layer.taps.width = random.pick({1, 3, 3, 5});
  if (random.one_in(3)) layer.dilation = extent(3);
  if (random.one_in(3)) layer.padding = {};
  if (random.one_in(3)) {
    layer.padding = {
        false, 0, 0, random.between(0, 3), random.between(0, 3), random.between(0, 3), random.between(0, 3)};
  }
  const auto size = [&](int32_t Extent::* axis, int32_t padding) {
    const int32_t least = layer.padding.same ? 1 : (layer.taps.*axis - 1) * layer.dilation.*axis + 1 - padding;
    return std::max(least, 1) + (random.one_in(5) ? 0 : random.between(1, 9));
  };
  layer.input = {random.pick({1, 1, 2, 3}), size(&Extent::height, layer.padding.top + layer.padding.bottom),
                 size(&Extent::width, layer.padding.left + layer.padding.right), channels};
  return layer;
}

Layer volume_layer(Random& random) {
  const int32_t groups = random.pick({1, 1, 2});
  Layer layer = odd_layer(random, Kind::volume, groups * random.between(1, 8), groups * random.between(1, 18));
  layer.groups = groups;
  layer.taps.depth = random.between(1, 3);
  layer.stride.depth = random.between(1, 2);
  layer.dilation.depth = random.between(1, 2);
  if (!layer.padding.same) layer.padding.front = random.between(0, 1);
  const Shape& plane = layer.input;
  layer.input = {plane[0], (layer.taps.depth - 1) * layer.dilation.depth + random.between(1, 3), plane[1], plane[2],
                 plane[3]};
  return layer;
}

Layer matrix_product_layer(Random& random) {
  Shape input = random.one_in(2) ? Shape{3} : Shape{2, random.between(1, 2)};
  input.push_back(random.between(1, 14));
  input.push_back(edgy_size(random));
  return {.kind = Kind::matrix_product, .input = input, .outputs = edgy_size(random)};
}

/// What models do next with a convolution's result. `shape` is that result's.
Step post_op(Random& random, DataType type, const Shape& shape) {
  const int chained = random.between(0, 1);
  const Shape other = random.one_in(4) ? Shape{shape[-1]} : shape;
  Step step{.op = Binary{.kind = random.one_in(4) ? random.pick({BinaryKind::subtract, BinaryKind::multiply})
                                                  : BinaryKind::add,
                         .activation = any_activation(random)},
            .inputs = {{}, {}},
            .output = quantized(random, type),
            .chained_input = chained};
  step.inputs[1 - chained] = {.info = quantized(random, type, other), .constant = random.one_in(6)};
  return step;
}

/// A layer that takes the previous one's output.
Step chained_layer(Random& random, DataType type, const Layer& layer) {
  Step step = make_case(random, type, layer).steps[0];
  step.chained_input = 0;
  return step;
}

/// A 3x3 depthwise layer and a pointwise one.
Case separable_case(Random& random, DataType type, int32_t stride) {
  Shape shape{random.between(1, 2), random.between(1, 7), random.between(1, 9), 4 * random.between(1, 11)};
  Case chain = make_case(random, type, common_layer(Kind::depthwise, shape, shape[3], 3, stride));
  chain.steps[0].inputs[0].resized.reset();
  for (const int axis : {1, 2}) shape[axis] = (shape[axis] + stride - 1) / stride;
  chain.steps.push_back(chained_layer(random, type, common_layer(Kind::dense, shape, edgy_size(random), 1, 1)));
  return chain;
}

/// Expand, depthwise and project, with table activations between some, tall enough for layer fusion on three threads.
Case block_case(Random& random, DataType type, int index) {
  const int32_t channels = index % 4 == 0 ? 72 : edgy_size(random);
  const int32_t stride = 1 + index % 2;
  Shape shape{random.pick({1, 1, 2}), random.between(30, 50), index % 4 == 0 ? 21 : random.between(1, 9), 4};
  Case chain = make_case(random, type, common_layer(Kind::dense, shape, channels, random.pick({1, 1, 3}), 1));
  const auto activate = [&] {
    if (random.one_in(2)) return;
    chain.steps.push_back({Unary{UnaryKind::hard_swish}, {{}}, quantized(random, type), 0});
  };
  activate();
  shape[3] = channels;
  Layer depthwise = common_layer(Kind::depthwise, shape, channels, random.pick({1, 3, 3, 5}), stride);
  if (index % 3 == 0) depthwise.dilation.height = 2;
  chain.steps.push_back(chained_layer(random, type, depthwise));
  activate();
  shape = {shape[0], (shape[1] + stride - 1) / stride, (shape[2] + stride - 1) / stride, channels};
  chain.steps.push_back(chained_layer(random, type, common_layer(Kind::dense, shape, 9, 1, 1)));
  shape[3] = 9;
  chain.steps.push_back(post_op(random, type, shape));
  for (Step& step : chain.steps) {
    step.inputs[0].resized.reset();
    for (size_t i = 1; i < step.inputs.size() && !std::holds_alternative<Binary>(step.op); ++i)
      step.inputs[i].constant = step.inputs[i].info.type != DataType::none;
  }
  chain.best_only = true;
  return chain;
}

/// A layer whose every sum is its bias, which lies at most one from where the output stage rounds to another byte. A
/// kernel that only estimated the stage would be wrong for some of them, the more often the smaller the multiplier.
Case rounding_case(Random& random, Kind kind) {
  constexpr int32_t kChannels = 2048;
  const Layer layer = common_layer(kind, {1, 1, 5, kind == Kind::depthwise ? kChannels : 8}, kChannels, 1, 1);
  std::vector<float> scales(kChannels);
  std::vector<double> biases(kChannels);
  for (int32_t channel = 0; channel < kChannels; ++channel) {
    const int shift = random.between(-1, 22);
    scales[channel] = std::ldexp(random.one_in(8) ? 0.5F : random.real(0.5, 1), -shift);
    // The first rounding moves each of the second's ties towards zero.
    const double tie = random.between(0, 130) + 0.5 - (shift > 0 ? std::ldexp(0.5, -shift) : 0);
    biases[channel] = random.pick({-1, 1}) * (std::round(tie / scales[channel]) + random.between(-1, 1));
  }
  Step step{
      .op = Conv2D{},
      .inputs = {{.info = {DataType::i8, layer.input, {1, 0}}, .special = {0}},
                 {.info = {DataType::i8, filter_shape(layer), Quantization::per_channel(scales, channel_axis(layer))},
                  .constant = true},
                 {.info = {DataType::i32, {kChannels}}, .constant = true, .listed = biases}},
      .output = {DataType::i8, {}, {1, random.between(-3, 3)}}};
  if (kind == Kind::depthwise) step.op = DepthwiseConv2D{};
  return {{step}, "sums at the ties"};
}

/// A layer, a residual addition or not, and one of the activations that the GPU's usual epilogue has.
Case usual_epilogue_case(Random& random, DataType type, int index) {
  using enum UnaryKind;
  const Shape shape{1, 2, random.between(5, 9), random.pick({8, 16, 19})};
  Case chain = layer_case(random, type, shape, index % 2 == 1);
  if (index / 2 % 2 == 0) {
    chain.steps.push_back({Binary{}, {{}, {quantized(random, type, shape)}}, quantized(random, type), 0});
    if (type == DataType::f16) chain.steps.back().inputs[1].special = {-3, 0.5, 2};
  }
  const UnaryKind kinds[] = {hard_swish, leaky_relu, logistic};
  if (const int activation = index / 4; activation < std::ssize(kinds)) {
    chain.steps.push_back({Unary{.kind = kinds[activation], .alpha = 0.2F}, {{}}, quantized(random, type), 0});
  } else {
    const Input slopes{.info = quantized(random, type, {shape[3]}), .constant = true, .special = {-1, 0.25, 2}};
    chain.steps.push_back({Binary{BinaryKind::prelu}, {{}, slopes}, quantized(random, type), 0});
  }
  // An 8-bit PReLU takes other programs, which epilogue_cases() covers.
  chain.best_only = !is_float(type) && index >= 12;
  return chain;
}

}  // namespace

Case layer_case(Random& random, DataType type, const Shape& shape, bool depthwise) {
  const Shape input = depthwise ? shape : Shape{shape[0], shape[1], shape[2], 7};
  Case layer = make_case(
      random, type, common_layer(depthwise ? Kind::depthwise : Kind::dense, input, shape[3], depthwise ? 3 : 1, 1));
  layer.steps[0].inputs[0].resized.reset();
  return layer;
}

Cases convolution_cases(Random& random) {
  Cases cases;
  for (const DataType type : kLayerTypes) {
    const auto add = [&](const Layer& layer) { cases.push_back(make_case(random, type, layer)); };
    for (int32_t n = 1; n <= 70; ++n) {
      add(common_layer(Kind::dense, {1, random.between(1, 3), 1 + n % 13, n}, 1 + n * 29 % 70, 1, 1));
    }
    for (const int32_t taps : {1, 3, 5}) {
      for (const int32_t channels : {1, 2, 3, 4, 8, 16, 19}) {
        const Shape input{1, random.between(1, 7), random.between(1, 12), channels};
        add(common_layer(Kind::dense, input, random.one_in(2) ? edgy_size(random) : 16, taps, random.between(1, 2)));
      }
    }
    for (int i = 0; i < 45; ++i) {
      const int32_t groups = i % 3 == 0 ? random.between(2, 4) : 1;
      Layer layer = odd_layer(random, Kind::dense, groups * random.between(1, 9), groups * random.between(1, 18));
      layer.groups = groups;
      add(layer);
    }
    // Large enough to be blocked, and shared between threads.
    add(common_layer(Kind::dense, {1, 3, 3, 530}, 210, 1, 1));
    add(common_layer(Kind::dense, {2, 17, 19, 24}, 40, 1, 1));
    add(common_layer(Kind::dense, {1, 37, 45, 3}, 32, 3, 2));
    add(common_layer(Kind::dense, {1, 10, 11, 32}, 36, 3, 1));
    add(common_layer(Kind::dense, {1, 3, 2, 260}, 33, 3, 1));
    for (int i = 0; i < 6; ++i) add(volume_layer(random));
    // An image's patches, a waveform's frames, and a series whose time runs down a single column.
    add({.input = {2, 17, 24, 3}, .taps = {1, 8, 8}, .stride = {1, 8, 8}, .padding = {}, .outputs = 20});
    add({.input = {1, 1, 301, 1}, .taps = {1, 1, 41}, .stride = {1, 1, 5}, .padding = {}, .outputs = 9});
    add({.input = {2, 150, 1, 3}, .taps = {1, 9, 1}, .stride = {1, 2, 2}, .outputs = 8});
    // Taps further apart than a task's pixels, and than the image.
    add({.input = {1, 1, 700, 3}, .taps = {1, 1, 3}, .dilation = {1, 1, 256}, .outputs = 8});
    add({.input = {1, 5, 9, 3}, .taps = {1, 3, 3}, .dilation = {1, 1 << 28, 1 << 18}, .outputs = 8});
  }
  for (const Types& types : kRarerTypes) {
    const auto add = [&](const Layer& layer) { cases.push_back(make_case(random, types, layer)); };
    for (int i = 0; i < 8; ++i) {
      add(common_layer(Kind::dense, {1, 2, random.between(1, 9), edgy_size(random)}, edgy_size(random),
                       i % 4 == 0 ? 3 : 1, 1));
      add(odd_layer(random, Kind::dense, random.between(1, 9), random.between(1, 18)));
    }
    add(volume_layer(random));
    // An image's first layer, and windows with several blocks of half sums.
    add(common_layer(Kind::dense, {1, 5, 23, 3}, 16, 3, 2));
    add(common_layer(Kind::dense, {1, 3, 4, 72}, 16, 3, 1));
  }
  cases.push_back(rounding_case(random, Kind::dense));
  // Wide and deep enough for Winograd's way, with an addition and a PReLU after some.
  for (int i = 0; i < 8; ++i) {
    const Shape input{1 + i % 2, random.between(8, 11), random.between(8, 13), random.between(16, 21)};
    Layer layer = common_layer(Kind::dense, input, i == 0 ? 83 : random.between(16, 25), 3, 1);
    if (i % 4 == 1) layer.padding = {false, 0, 0, i / 4, 0, 2, i / 4};
    Case chain = make_case(random, DataType::f32, layer);
    if (i % 4 >= 2) {
      chain.steps[0].inputs[0].resized.reset();
      std::get<Conv2D>(chain.steps[0].op).activation = {};
      chain.steps.push_back({Binary{}, {{}, {{DataType::f32, {input[0], input[1], input[2], layer.outputs}}}}, {}, 0});
      chain.steps.push_back({Binary{BinaryKind::prelu}, {{}, {{DataType::f32, {layer.outputs}}, true}}, {}, 0});
    }
    cases.push_back(chain);
  }
  return cases;
}

Cases depthwise_cases(Random& random) {
  Cases cases;
  for (const DataType type : kLayerTypes) {
    const auto add = [&](const Layer& layer) { cases.push_back(make_case(random, type, layer)); };
    for (int32_t n = 1; n <= 70; ++n) {
      const Shape input{random.pick({1, 1, 2}), random.between(1, 6), random.between(1, 11), n};
      add(common_layer(Kind::depthwise, input, n, random.pick({3, 3, 5}), random.between(1, 2)));
    }
    for (int i = 0; i < 45; ++i) {
      const int32_t multiplier = random.pick({1, 1, 1, 2, 3, 8});
      const int32_t channels = multiplier == 1 ? edgy_size(random) : random.between(1, 9);
      add(odd_layer(random, Kind::depthwise, channels, channels * multiplier));
    }
    add(common_layer(Kind::depthwise, {1, 2, 2, 3}, 3 * 1001, 2, 1));
    for (const int32_t stride : {1, 2}) {
      add(common_layer(Kind::depthwise, {1, 20, 33, 32}, 32, 3, stride));
      add(common_layer(Kind::depthwise, {1, 7, 7, 272}, 272, 3, stride));
      add(common_layer(Kind::depthwise, {1, 12, 14, 48}, 48, 5, stride));
      add({.kind = Kind::depthwise,
           .input = {1, 5, 9, 40},
           .taps = {1, 3, 3},
           .stride = {1, stride, stride},
           .dilation = {1, 1 << 28, 1 << 18},
           .outputs = 40});
      // Threads share these by channels, of which the last block overlaps its neighbour.
      add(common_layer(Kind::depthwise, {2, 7, 9, 531}, 531, 3, stride));
      add(common_layer(Kind::depthwise, {1, 7, 9, 133}, 399, 4, stride));
    }
  }
  for (const Types& types : kRarerTypes) {
    for (int i = 0; i < 12; ++i) {
      // Each window and stride gets whole vectors of channels once, which its own kernels need.
      const int32_t channels = i < 4 ? 32 : edgy_size(random);
      const Layer common = common_layer(Kind::depthwise, {1, 3, random.between(1, 9), channels}, channels,
                                        i % 2 == 0 ? 3 : 5, 1 + i / 2 % 2);
      cases.push_back(make_case(random, types, i < 8 ? common : odd_layer(random, Kind::depthwise, 1 + i % 3, 6)));
    }
    cases.push_back(make_case(random, types, common_layer(Kind::depthwise, {1, 7, 9, 331}, 331, 3, 1)));
  }
  cases.push_back(rounding_case(random, Kind::depthwise));
  // More lines, and a longer one, than a GPU's launch may have work-groups for.
  for (const Shape& shape : {Shape{1, 66'000, 2, 1}, Shape{1, 1, 4'200'000, 1}}) {
    cases.push_back(make_case(random, DataType::i8, common_layer(Kind::depthwise, shape, 1, 1, 1)));
    cases.back().steps[0].inputs[0].resized.reset();
    cases.back().best_only = true;
  }
  return cases;
}

Cases fully_connected_cases(Random& random) {
  Cases cases;
  for (const DataType type : kLayerTypes) {
    const auto add = [&](const Shape& input, int32_t outputs) {
      cases.push_back(make_case(random, type, {.kind = Kind::fully_connected, .input = input, .outputs = outputs}));
    };
    for (int i = 0; i < 40; ++i) add({random.pick({1, 1, 2, 5, 13}), edgy_size(random)}, edgy_size(random));
    for (int i = 0; i < 8; ++i) add(small_shape(random, random.between(3, 4)), edgy_size(random));
    add({1, 1280}, 257);
    add({3, 4099}, 19);
    add({9, 300}, 131);
    add({141, 132}, 135);
    for (int i = 0; i < 8; ++i) cases.push_back(make_case(random, type, matrix_product_layer(random)));
  }
  for (const Types& types : kRarerTypes) {
    for (const int32_t depth : {5, 64, 301, 1100}) {
      cases.push_back(make_case(
          random, types,
          {.kind = Kind::fully_connected, .input = {random.pick({1, 6}), depth}, .outputs = edgy_size(random)}));
    }
    cases.push_back(make_case(random, types, matrix_product_layer(random)));
  }
  for (int i = 0; i < 16; ++i) {
    const Layer dense{.kind = Kind::fully_connected, .input = {5, 1 + i * 67}, .outputs = edgy_size(random)};
    cases.push_back(make_case(random, {DataType::i16, DataType::i16, i % 4 < 2 ? DataType::i64 : DataType::i32},
                              i % 2 == 0 ? dense : matrix_product_layer(random)));
  }
  return cases;
}

Cases fusion_cases(Random& random) {
  Cases cases;
  for (const DataType type : kLayerTypes) {
    for (int i = 0; i < 36; ++i) {
      const bool large = i < 4;
      const Shape input{random.between(1, 2), large ? 15 : random.between(1, 6), large ? 14 : random.between(1, 9),
                        large ? 16 : edgy_size(random)};
      const Kind kind = i % 4 == 2 ? Kind::depthwise : Kind::dense;
      Shape shape = input;
      if (kind == Kind::dense) shape[3] = random.one_in(2) ? edgy_size(random) : 24;
      Case chain = make_case(random, type,
                             common_layer(kind, input, shape[3], kind == Kind::depthwise || i % 8 == 1 ? 3 : 1, 1));
      if (i % 4 == 3)
        chain.steps.push_back(chained_layer(random, type, common_layer(Kind::depthwise, shape, shape[3], 3, 1)));
      if (i % 4 >= 2)
        chain.steps.push_back(chained_layer(random, type, common_layer(Kind::dense, shape, shape[3], 1, 1)));
      chain.steps.push_back(post_op(random, type, shape));

      // The other operand grows with the batch, unless it is a constant.
      Step& last = chain.steps.back();
      Input& other = last.inputs[1 - last.chained_input];
      const bool resizes = i % 3 == 0 && !other.constant;
      chain.steps[0].inputs[0].resized = resizes ? std::optional(grown(input, 0)) : std::nullopt;
      for (size_t step = 1; step + 1 < chain.steps.size(); ++step) chain.steps[step].inputs[0].resized.reset();
      if (resizes && other.info.shape == shape) other.resized = grown(shape, 0);
      chain.best_only =
          std::get<Binary>(last.op).kind != BinaryKind::add || other.info.shape != shape || kind != Kind::dense;
      cases.push_back(chain);
    }
    for (int i = 0; i < 6; ++i) cases.push_back(block_case(random, type, i));
  }
  for (const DataType type : {DataType::f32, DataType::f16, DataType::i8, DataType::u8}) {
    for (int i = 0; i < 6; ++i) cases.push_back(separable_case(random, type, 1 + i % 2));
    for (int i = 0; i < 16; ++i) cases.push_back(usual_epilogue_case(random, type, i));
  }
  for (int i = 0; i < 24; ++i) {
    const DataType type = i % 4 == 3 ? DataType::f16 : DataType::f32;
    const Shape shape{1, 3, random.between(1, 9), edgy_size(random)};
    Case chain = make_case(random, {type, i % 4 == 2 ? DataType::i8 : type, type},
                           common_layer(Kind::dense, {1, 3, shape[2], 6}, shape[3], 1, 1));
    chain.steps[0].inputs[0].resized.reset();
    std::get<Conv2D>(chain.steps[0].op).activation = {};
    const auto follow = [&](BinaryKind kind, const Shape& other, bool constant) {
      chain.steps.push_back(
          {.op = Binary{kind},
           .inputs = {{}, {.info = {type, other}, .constant = constant, .special = {-1, 0.5, i % 3 == 0 ? 2 : 0.25}}},
           .chained_input = 0});
    };
    if (random.one_in(2)) follow(BinaryKind::add, shape, false);
    chain.best_only = type != DataType::f32;
    follow(BinaryKind::prelu, random.pick<Shape>({{1, 1, shape[3]}, {shape[3]}, {}, {shape[2], 1}}), true);
    cases.push_back(chain);
  }
  return cases;
}

}  // namespace tandem::test
