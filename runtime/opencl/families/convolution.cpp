// Convolution, depthwise convolution and fully connected layers, each with a following addition if there is one.

#include "core/ops/convolution.h"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/opencl/families/common.h"

namespace tandem::opencl {
namespace {

/// Output channels in one of the kernels' vectors.
constexpr int32_t kBlock = 4;

/// Mixed numbers are those whose filter is widened as it is read.
enum class Numbers : uint8_t { floating, quantized, mixed };

Numbers numbers_of(const Request& request) {
  switch (convolution_arithmetic(request.head())) {
    case ConvArithmetic::f32: return Numbers::floating;
    case ConvArithmetic::int8: return Numbers::quantized;
    default: return Numbers::mixed;
  }
}

/// An addition is fused if neither side is broadcast, so that each result needs one element of the residual. The
/// 16-bit kernels take none.
int fused_length(Chain chain) {
  if (chain.size() < 2 || size_of(chain[0].output().type) == 2) return 1;
  const Operation& next = chain[1];
  const auto* binary = std::get_if<Binary>(next.op);
  if (binary == nullptr || binary->kind != BinaryKind::add) return 1;
  const Shape& shape = chain[0].output().shape;
  return next.input(0).shape == shape && next.input(1).shape == shape ? 2 : 1;
}

ConvolutionParameters parameters_of(Chain group, const Convolution& conv, int32_t group_columns, int32_t columns) {
  const Operation& head = group[0];
  ConvolutionParameters p{.z = slide_of(conv.depth),
                          .y = slide_of(conv.height),
                          .x = slide_of(conv.width),
                          .input_channels = conv.input_channels,
                          .output_channels = conv.output_channels,
                          .group_inputs = conv.group_inputs(),
                          .group_outputs = conv.group_outputs(),
                          .group_columns = group_columns,
                          .columns = columns,
                          .team = 1,
                          .input_zero = head.input().quantization.zero_point(),
                          .filter_zero = head.input(kFilterInput).quantization.zero_point(),
                          .has_long_bias = head.has_input(kBiasInput) && head.input(kBiasInput).type == DataType::i64,
                          .bounds = bounds_of(conv.activation),
                          .has_residual = group.size() > 1};
  if (is_quantized(head.output())) p.stage = stage_of(requantization_of(head.output(), head.output(), conv.activation));
  if (group.size() > 1) {
    p.residual = arithmetic_of(group[1]);
    if (group[1].chained_input == 1) {
      std::swap(p.residual.a_zero, p.residual.b_zero);
      std::swap(p.residual.a, p.residual.b);
    }
  }
  return p;
}

/// A channel's factor in the form that convolution_output.clh gives for the arithmetic.
Factor channel_factor(const Operation& operation, int32_t channel) {
  if (is_float(operation.output().type)) {
    return {std::bit_cast<int32_t>(operation.input(kFilterInput).quantization.scale(channel)), 0};
  }
  const Multiplier multiplier = channel_multiplier(operation, channel);
  if (is_8bit(operation.output().type)) return factor_of(multiplier);
  const WideMultiplier wide = to_wide(multiplier);
  return {wide.mantissa, wide.shift};
}

/// Each block's mantissas and then its exponents, with each run of `run` channels padded to `padded_run`.
std::vector<int32_t> factors_of(const Operation& operation, int32_t channels, int32_t run, int32_t padded_run) {
  std::vector<int32_t> factors(size_t{2} * (channels / run) * padded_run);
  for (int32_t channel = 0; channel < channels; ++channel) {
    const size_t padded = static_cast<size_t>(channel / run) * padded_run + channel % run;
    const size_t at = padded / kBlock * 2 * kBlock + padded % kBlock;
    const Factor factor = channel_factor(operation, channel);
    factors[at] = factor.mantissa;
    factors[at + kBlock] = factor.exponent;
  }
  return factors;
}

/// The bias, or enough zeros to be read as one.
Region bias_of(Chain group, Recipe& recipe) {
  if (group[0].has_input(kBiasInput)) return recipe.input(group, kBiasInput);
  return recipe.table(std::vector<int32_t>(group[0].output().shape[-1]));
}

/// Appends the kernels' RESULT_ARGUMENTS. The output stands in for those that will not be read.
void add_results(Chain group, int32_t run, int32_t padded_run, Recipe& recipe, Launch& launch) {
  launch.tensors.push_back(is_quantized(group[0].input(kFilterInput))
                               ? recipe.table(factors_of(group[0], group[0].output().shape[-1], run, padded_run))
                               : Recipe::output());
  launch.tensors.push_back(group.size() > 1 ? recipe.input(group, 1 - group[1].chained_input, 1) : Recipe::output());
  launch.tensors.push_back(Recipe::output());
}

BuildOptions storage_options(DataType type, const Traits& traits) {
  return BuildOptions()
      .define("T", type == DataType::f16 ? "ushort" : element_of(type, traits))
      .define_if(!is_float(type), "QUANTIZED");
}

BuildOptions element_options(const Request& request) {
  const ConvArithmetic arithmetic = convolution_arithmetic(request.head());
  return storage_options(request.head().input().type, request.traits)
      .define_if(numbers_of(request) == Numbers::mixed, "MIXED")
      .define_if(arithmetic == ConvArithmetic::hybrid, "HYBRID")
      .define_if(arithmetic == ConvArithmetic::f16, "HALF")
      .define_if(arithmetic == ConvArithmetic::int16, "WIDE");
}

// Convolution and fully connected layers.

int64_t tile_count(const Convolution& conv, const Tile& tile) {
  return ceil_div(conv.output_pixels(), tile.pixels) * ceil_div(conv.group_outputs(), tile.channels) * conv.groups;
}

int32_t team_for(const Request& request, const Convolution& conv) {
  const int32_t step_inputs = numbers_of(request) == Numbers::quantized ? 8 : 4;
  return team_size(request.traits, tile_count(conv, request.tile), ceil_div(conv.group_inputs(), step_inputs), false);
}

/// Rows go from the most reuse to the most work-items, and the first that keeps the device busy is preferred.
template <Numbers numbers>
Fit fit_direct(const Request& request) {
  if (!request.op<Conv2D>() && !request.op<Conv3D>() && !request.op<FullyConnected>()) return Fit::none;
  const Convolution conv = convolution_of(request.head());
  const Tile& tile = request.tile;
  if (numbers_of(request) != numbers || (tile.taps == 1) != conv.is_pointwise()) return Fit::none;

  const int64_t tiles = tile_count(conv, tile);
  const int64_t busy = request.traits.busy_items;
  bool preferred = true;
  if (tile.channels > kBlock) {
    preferred = tiles >= 4 * busy && conv.group_outputs() % tile.channels == 0;
  } else if (!tile.split) {
    preferred = team_for(request, conv) == 1;
  }
  return preferred && (conv.output_pixels() >= tile.pixels || tile.taps != 1) ? Fit::preferred : Fit::possible;
}

/// Sets the convolution's filter_stride. A mixed filter is packed as bare bytes, by the int8 program.
Region write_packed_filter(const Request& request, const Convolution& layer, ConvolutionParameters& conv,
                           Recipe& recipe) {
  const Operation& head = request.head();
  const DataType type = head.input(kFilterInput).type;
  const bool mixed = numbers_of(request) == Numbers::mixed;
  const int32_t pieces = type == DataType::f16 ? 2 : 1;
  const int32_t words = ceil_div(conv.group_inputs, 4);
  const FilterParameters p{.taps = layer.taps(),
                           .group_inputs = conv.group_inputs * pieces,
                           .group_outputs = conv.group_outputs,
                           .output_channels = conv.output_channels,
                           .padded_inputs = words * 4 * pieces,
                           .padded_group_outputs = conv.group_columns * request.tile.channels,
                           .rows = 1 + layer.taps() * words * static_cast<int32_t>(size_of(type)),
                           .input_zero = conv.input_zero,
                           .filter_zero = conv.filter_zero,
                           .has_bias = !mixed && head.has_input(kBiasInput)};
  const int64_t row_entries = int64_t{conv.columns} * request.tile.channels;
  const int64_t entries = p.rows * row_entries * (layer.filter_per_image ? layer.batch : 1);
  conv.filter_stride = static_cast<int32_t>(p.rows * row_entries / kBlock);

  const Region filter = recipe.input(request.chain, kFilterInput);
  const std::array sources{filter, p.has_bias ? recipe.input(request.chain, kBiasInput) : filter};
  const Region packed = recipe.derived(entries * sizeof(int32_t), sources);
  recipe.launches.push_back({.kernel = "pack_filter",
                             .options = storage_options(mixed ? DataType::i8 : type, request.traits),
                             .tensors = {sources[0], sources[1], packed},
                             .parameters = bytes_of(p),
                             .grid = {.units = entries, .line = row_entries, .whole = true}});
  return packed;
}

void write_direct(const Request& request, Recipe& recipe) {
  const Convolution conv = convolution_of(request.head());
  const Tile& tile = request.tile;
  const int32_t group_columns = ceil_div(conv.group_outputs(), tile.channels);
  ConvolutionParameters p = parameters_of(request.chain, conv, group_columns, group_columns * conv.groups);
  if (tile.split) p.team = team_for(request, conv);
  const Region filter = write_packed_filter(request, conv, p, recipe);

  constexpr const char* kKernels[] = {"convolution", "direct_convolution_quantized", "convolution_mixed"};
  const Numbers numbers = numbers_of(request);
  Launch launch{.kernel = kKernels[static_cast<size_t>(numbers)],
                .options = element_options(request)
                               .define("PIXELS", tile.pixels)
                               .define("BLOCKS", tile.channels / kBlock)
                               .define_if(tile.taps == 1, "POINTWISE")
                               .define_if(tile.split, "SPLIT")
                               .define_if(request.head().input().type == DataType::u8, "UNSIGNED")
                               .define_if(p.filter_zero != 0, "FILTER_ZERO"),
                .tensors = {recipe.input(request.chain, 0), filter},
                .parameters = bytes_of(p),
                .grid = {.units = conv.output_pixels(),
                         .line = conv.filter_per_image ? conv.height.output : 0,
                         .block = tile.pixels,
                         .items = int64_t{p.columns} * p.team,
                         .team = p.team}};
  if (numbers == Numbers::mixed) launch.tensors.push_back(bias_of(request.chain, recipe));
  add_results(request.chain, conv.group_outputs(), group_columns * tile.channels, recipe, launch);
  recipe.launches.push_back(std::move(launch));
}

// Depthwise convolution.

template <Numbers numbers>
Fit fit_depthwise(const Request& request) {
  if (!request.op<DepthwiseConv2D>() || numbers_of(request) != numbers) return Fit::none;
  const Tile& tile = request.tile;
  if (tile.taps == 0) return Fit::preferred;
  const Convolution conv = convolution_of(request.head());
  const auto matches = [&tile](const SlidingAxis& axis) { return axis.taps == tile.taps && axis.dilation == 1; };
  if (!matches(conv.height) || !matches(conv.width) || conv.group_outputs() != 1 ||
      conv.output_channels % kBlock != 0 || (tile.stride != 0 && tile.stride != conv.width.stride)) {
    return Fit::none;
  }
  const int64_t strips = conv.output_pixels() / tile.pixels * (conv.output_channels / kBlock);
  return tile.pixels == 1 || strips >= request.traits.busy_items ? Fit::preferred : Fit::possible;
}

void write_depthwise(const Request& request, Recipe& recipe) {
  const Convolution conv = convolution_of(request.head());
  const Tile& tile = request.tile;
  const int32_t columns = ceil_div(conv.output_channels, kBlock);
  Launch launch{
      .kernel = is_float(request.head().input().type) ? "depthwise_convolution" : "depthwise_convolution_quantized",
      .options = element_options(request),
      .tensors = {recipe.input(request.chain, 0), recipe.input(request.chain, kFilterInput),
                  bias_of(request.chain, recipe)},
      .parameters = bytes_of(parameters_of(request.chain, conv, columns, columns)),
      .grid = {.units = conv.output_pixels(), .line = conv.width.output, .block = tile.pixels, .items = columns}};
  if (tile.taps != 0) launch.options.define("TAPS", tile.taps).define("PIXELS", tile.pixels);
  if (tile.stride != 0) launch.options.define("STRIDE", tile.stride);
  add_results(request.chain, conv.output_channels, columns * kBlock, recipe, launch);
  recipe.launches.push_back(std::move(launch));
}

// Each shape of tile is a variant in float32 and another in 8 bits.
#define TANDEM_BOTH(floating_name, quantized_name, shape, family, ...)                                   \
  {floating_name shape, fit_##family<Numbers::floating>, write_##family, {__VA_ARGS__}, fused_length}, { \
    quantized_name shape, fit_##family<Numbers::quantized>, write_##family, {__VA_ARGS__}, fused_length  \
  }
#define TANDEM_DIRECT(shape, ...) TANDEM_BOTH("convolution", "direct_convolution_quantized", shape, direct, __VA_ARGS__)
#define TANDEM_DEPTHWISE(shape, ...) \
  TANDEM_BOTH("depthwise_convolution", "depthwise_convolution_quantized", shape, depthwise, __VA_ARGS__)
// Mixed numbers are rarer and get fewer shapes.
#define TANDEM_MIXED(name, family, ...) \
  {name, fit_##family<Numbers::mixed>, write_##family, {__VA_ARGS__}, fused_length}

// pNcM is a tile of N pixels by M channels.
constexpr Variant kVariants[] = {
    TANDEM_DIRECT("_1x1_p4c8", .pixels = 4, .channels = 8, .taps = 1),
    TANDEM_DIRECT("_1x1_p4c4", .pixels = 4, .taps = 1),
    TANDEM_DIRECT("_1x1_p4c4_split", .pixels = 4, .split = true, .taps = 1),
    TANDEM_DIRECT("_1x1_p1c4_split", .pixels = 1, .split = true, .taps = 1),
    TANDEM_DIRECT("_p4c8", .pixels = 4, .channels = 8),
    TANDEM_DIRECT("_p4c4", .pixels = 4),
    TANDEM_DIRECT("_p4c4_split", .pixels = 4, .split = true),
    TANDEM_DEPTHWISE("_3x3_s1_p4", .pixels = 4, .taps = 3, .stride = 1),
    TANDEM_DEPTHWISE("_3x3_s2_p2", .pixels = 2, .taps = 3, .stride = 2),
    TANDEM_DEPTHWISE("_3x3", .taps = 3),
    TANDEM_DEPTHWISE("_5x5", .taps = 5),
    TANDEM_DEPTHWISE("", .taps = 0),
    TANDEM_MIXED("convolution_mixed_1x1_p4c4_split", direct, .pixels = 4, .split = true, .taps = 1),
    TANDEM_MIXED("convolution_mixed_1x1_p1c4_split", direct, .pixels = 1, .split = true, .taps = 1),
    TANDEM_MIXED("convolution_mixed_p4c4_split", direct, .pixels = 4, .split = true),
    TANDEM_MIXED("depthwise_convolution_mixed_3x3", depthwise, .taps = 3),
    TANDEM_MIXED("depthwise_convolution_mixed", depthwise, .taps = 0),
};

#undef TANDEM_MIXED
#undef TANDEM_DEPTHWISE
#undef TANDEM_DIRECT
#undef TANDEM_BOTH

}  // namespace

std::span<const Variant> convolution_variants() { return kVariants; }

}  // namespace tandem::opencl
