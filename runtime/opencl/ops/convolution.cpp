// Convolutions and fully connected layers, with their epilogues. A separable variant also computes the depthwise layer
// before.

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/opencl/ops/convolution_layer.h"

namespace tandem::opencl {
namespace {

/// The bytes of one block's entries in a row of the packed filter.
constexpr size_t kBlockBytes = 16;
/// For each of Traits::busy_items, about as many multiply-adds as take the time of a launch.
constexpr int64_t kTriflingProducts = 700;

/// A separable variant's window is that of its depthwise layer.
bool is_separable(const Tile& tile) { return tile.taps > 1; }
bool is_staged(const Tile& tile) { return tile.down > 0; }

/// How many neighbouring taps are read as one. Thin taps waste most of each word and are too short to split, but
/// without padding a whole row of them is contiguous. The answer must not depend on the input's size, since the packed
/// filter is kept after resizing.
int32_t joined_taps(const Operation& layer, const Convolution& conv) {
  const auto* op = std::get_if<Conv2D>(layer.op);
  if (op == nullptr || op->padding.same || op->padding.left > 0 || op->padding.right > 0) return 1;
  return conv.input_channels < 2 * kLanes && conv.groups == 1 && conv.width.dilation == 1 ? conv.width.taps : 1;
}

/// A layer cut into a variant's tiles. A staged variant's are those of a whole work-group.
struct Tiling {
  explicit Tiling(const Request& request)
      : index(is_separable(request.tile) ? 1 : 0),
        layer(request.chain[index]),
        conv(convolution_of(layer)),
        pixels(request.tile.pixels * std::max(request.tile.down, 1)),
        channels(request.tile.channels * std::max(request.tile.across, 1)),
        group_columns(ceil_div(conv.group_outputs(), channels)),
        joined(joined_taps(layer, conv)),
        words(ceil_div(tap_inputs(), kLanes)),
        word_rows(static_cast<int32_t>(size_of(layer.input(kFilterInput).type))) {}

  int32_t taps() const { return conv.taps() / joined; }
  int32_t tap_inputs() const { return conv.group_inputs() * joined; }
  int32_t columns() const { return group_columns * conv.groups; }
  int64_t tiles() const { return ceil_div(conv.output_pixels(), pixels) * columns(); }
  /// The share of the tiles' results that are wanted.
  double use() const {
    return static_cast<double>(conv.output_pixels() * conv.output_channels) /
           static_cast<double>(tiles() * pixels * channels);
  }
  int32_t filter_width() const { return columns() * (channels / kLanes); }
  int32_t filter_rows() const { return 1 + taps() * words * word_rows; }
  int64_t filter_blocks() const {
    return int64_t{filter_rows()} * filter_width() * (conv.filter_per_image ? conv.batch : 1);
  }

  size_t index;
  const Operation& layer;
  Convolution conv;
  int32_t pixels, channels, group_columns, joined;
  /// Words of four inputs in a tap, and the filter's rows for each.
  int32_t words, word_rows;
};

int32_t split_k_for(const Request& request, const Tiling& tiling) {
  if (request.split_k > 0) {
    return static_cast<int32_t>(std::bit_floor<uint32_t>(std::min({request.split_k, request.traits.work_group, 64})));
  }
  // A separable step is long, so it pays to divide them further.
  if (is_separable(request.tile))
    return choose_split_k(request.traits, ceil_div(tiling.tiles(), 2), tiling.words, true);
  const int32_t steps = numbers_of(tiling.layer) == Numbers::quantized ? ceil_div(tiling.words, 2) : tiling.words;
  return choose_split_k(request.traits, tiling.tiles(), steps, false);
}

bool is_available(const Traits& traits, const Tile& tile) {
  return tile.down * tile.across <= traits.sure_work_group && (!tile.image || traits.image_texels > 0);
}

/// Staging needs sums long enough to repay its start, and with very long ones fewer work-items will do.
bool suits_staging(const Tile& tile, const Tiling& tiling, int64_t busy) {
  const int32_t results = tile.pixels * tile.channels;
  const int64_t words = int64_t{tiling.words} * tiling.taps();
  const int64_t wanted = words >= 128 ? busy * results / 64 : busy;
  return tiling.tiles() * tile.down * tile.across >= wanted && words >= results / 2 && tiling.use() >= 0.7 &&
         tiling.tap_inputs() % kLanes == 0;
}

/// The table goes from the most reuse to the most work-items, and the first variant that keeps the device busy is
/// preferred.
bool is_preferred(const Request& request, const Tiling& tiling) {
  const Tile& tile = request.tile;
  const int64_t busy = request.traits.busy_items;
  if (tile.image) return false;
  // Where the launch costs more than the work, one program serves, and the first result comes sooner.
  if (tiling.conv.output_pixels() * static_cast<int64_t>(tiling.conv.filter_elements()) <= busy * kTriflingProducts) {
    return tile.split && tile.pixels > 1;
  }
  if (is_staged(tile)) return request.traits.fast_local_memory && suits_staging(tile, tiling, busy);
  if (tiling.conv.output_pixels() < tile.pixels && tile.taps == 1) return false;
  if (tile.channels > kLanes) return tiling.tiles() >= 4 * busy && tiling.conv.group_outputs() % tile.channels == 0;
  return tile.split || split_k_for(request, tiling) == 1;
}

template <Numbers numbers>
Fit fit_convolution(const Request& request) {
  if (!request.op<Conv2D>() && !request.op<Conv3D>() && !request.op<FullyConnected>()) return Fit::none;
  const Operation& head = request.head();
  if (numbers_of(head) != numbers || is_int16_product(head)) return Fit::none;
  const Tile& tile = request.tile;
  const Tiling tiling(request);
  if ((tile.taps == 1) != tiling.conv.is_pointwise()) return Fit::none;
  if (is_staged(tile) && tiling.conv.groups > 1) return Fit::none;
  if (tile.image) {
    const bool is_constant =
        head.is_constant(kFilterInput) && (head.is_constant(kBiasInput) || !head.has_input(kBiasInput));
    if (!is_constant || static_cast<uint64_t>(tiling.filter_blocks()) > request.traits.image_texels) return Fit::none;
  }
  return is_preferred(request, tiling) ? Fit::preferred : Fit::possible;
}

/// Each column of tiles computes the depthwise layer anew, which by default must be too little work to fill the time
/// of the launch that it saves.
template <Numbers numbers>
Fit fit_separable(const Request& request) {
  const Chain chain = request.chain;
  if (!request.op<DepthwiseConv2D>() || chain.size() < 2 || !std::holds_alternative<Conv2D>(*chain[1].op)) {
    return Fit::none;
  }
  if (chain[1].chained_input != 0 || numbers_of(chain[0]) != numbers || numbers_of(chain[1]) != numbers) {
    return Fit::none;
  }
  const Tiling tiling(request);
  if (!has_window_of(convolution_of(chain[0]), request.tile, kLanes) || !tiling.conv.is_pointwise() ||
      tiling.conv.groups > 1) {
    return Fit::none;
  }
  const bool is_small = tiling.tiles() * tiling.pixels * tiling.words <= int64_t{8} * request.traits.busy_items;
  return is_small ? Fit::preferred : Fit::possible;
}

FusionExtent fuse_convolution(const Request& request) {
  return fuse_epilogue(request.chain, is_separable(request.tile) ? 2 : 1);
}

/// A mixed filter is packed by the int8 program. Only a float32 or 8-bit one holds the bias.
Region write_packed_filter(const Request& request, const Tiling& tiling, KernelSpec& spec) {
  const Operation& layer = tiling.layer;
  const DataType type = layer.input(kFilterInput).type;
  const FilterParameters p{.taps = tiling.taps(),
                           .group_inputs = tiling.tap_inputs(),
                           .group_outputs = tiling.conv.group_outputs(),
                           .output_channels = tiling.conv.output_channels,
                           .padded_inputs = tiling.words * kLanes,
                           .padded_group_outputs = tiling.group_columns * tiling.channels,
                           .rows = tiling.filter_rows(),
                           .input_zero = layer.input().quantization.zero_point(),
                           .filter_zero = layer.input(kFilterInput).quantization.zero_point(),
                           .has_bias = numbers_of(layer) < Numbers::half && layer.has_input(kBiasInput)};
  const Region filter = spec.input(request.chain, kFilterInput, tiling.index);
  const std::array sources{filter, p.has_bias ? spec.input(request.chain, kBiasInput, tiling.index) : filter};
  const Region packed = spec.derived(tiling.filter_blocks() * kBlockBytes, sources);
  spec.launches.push_back(
      {.kernel = "pack_filter",
       .options = BuildOptions()
                      .define("T", type == DataType::f16 ? "ushort" : element_of(type, request.traits))
                      .define_if(!is_float(type), "QUANTIZED")
                      .define_if(type == DataType::f16, "HALF"),
       .tensors = {sources[0], sources[1], packed},
       .parameters = bytes_of(p),
       .grid = {
           .units = tiling.filter_blocks() * kLanes, .line = int64_t{tiling.filter_width()} * kLanes, .whole = true}});
  return request.tile.image ? spec.image(packed) : packed;
}

/// Gives the launch the options and the work-groups of convolution_staged.clh.
void stage_loads(const Tile& tile, const Tiling& tiling, Launch& launch) {
  const size_t word_bytes = kLanes * size_of(tiling.layer.input().type);
  const int32_t depth = std::max(word_bytes == 4 ? 8 : 4, tile.across / tile.pixels);
  const int32_t pitch = tiling.pixels + (word_bytes == 16 ? 2 : 4);
  launch.options.define("STAGED").define("DOWN", tile.down).define("ACROSS", tile.across);
  launch.options.define("DEPTH", depth).define("PITCH", pitch);
  launch.grid.cooperating = tile.down * tile.across;
  launch.work_groups = {
      .fixed = launch.grid.cooperating,
      .local_bytes = depth * (kBlockBytes * tiling.word_rows * tiling.channels / kLanes + pitch * word_bytes)};
}

void split_sums(const Request& request, const Tiling& tiling, Launch& launch) {
  const size_t sum_bytes = tiling.layer.input().type == DataType::i16 ? 8 : 4;
  launch.options.define("SPLIT");
  launch.grid.cooperating = split_k_for(request, tiling);
  launch.work_groups.local_bytes_per_item = sum_bytes * tiling.pixels * tiling.channels;
}

/// Makes the launch compute its input from the group's head.
ConvolutionParameters add_depthwise(const Request& request, KernelSpec& spec, Launch& launch) {
  const Tile& tile = request.tile;
  const ConvolutionParameters p = parameters_of(request.head());
  launch.options.define("SEPARABLE").define("TAPS", tile.taps);
  if (tile.stride != 0) launch.options.define("STRIDE", tile.stride);
  launch.grid.line = p.x.output;
  launch.tensors.push_back(spec.input(request.chain, kFilterInput));
  launch.tensors.push_back(bias_of(request.chain, 0, spec));
  add_factors(request.head(), {p.output_channels, p.output_channels, kLanes}, spec, launch);
  return p;
}

void write_convolution(const Request& request, KernelSpec& spec) {
  constexpr const char* kKernels[] = {"convolution", "direct_convolution_quantized", "convolution_half",
                                      "convolution_mixed"};
  const Tile& tile = request.tile;
  const Tiling tiling(request);
  const Convolution& conv = tiling.conv;
  const Numbers numbers = numbers_of(tiling.layer);
  const bool is_unsigned = tiling.layer.input().type == DataType::u8;
  ConvolutionLaunch p{.layer = parameters_of(tiling.layer)};
  Launch launch{.kernel = kKernels[static_cast<size_t>(numbers)],
                .options = number_options(tiling.layer, request.traits)
                               .define("PIXELS", tile.pixels)
                               .define("BLOCKS", tile.channels / kLanes)
                               .define_if(tile.taps != 0, "POINTWISE")
                               .define_if(tile.image, "FILTER_IMAGE")
                               .define_if(is_unsigned, "UNSIGNED")
                               .define_if(is_unsigned || p.layer.filter_zero != 0, "FILTER_ZERO"),
                .tensors = {spec.input(request.chain, 0)},
                .grid = {.units = conv.output_pixels(),
                         .line = conv.filter_per_image ? conv.height.output : 0,
                         .block = tiling.pixels},
                .work_groups = {.unbounded = true}};
  if (is_staged(tile)) stage_loads(tile, tiling, launch);
  if (tile.split) split_sums(request, tiling, launch);
  if (is_separable(tile)) p.depthwise = add_depthwise(request, spec, launch);
  launch.grid.items = int64_t{tiling.columns()} * launch.grid.cooperating;

  launch.tensors.push_back(write_packed_filter(request, tiling, spec));
  if (numbers >= Numbers::half) launch.tensors.push_back(bias_of(request.chain, tiling.index, spec));
  add_factors(tiling.layer, {conv.group_outputs(), tiling.group_columns * tiling.channels, kLanes}, spec, launch);
  // The residual's arithmetic is for 8 bits.
  const auto least = tiling.layer.output().type == DataType::i16 ? Epilogue::Least::none : Epilogue::Least::usual;
  p.epilogue = Epilogue(request.chain, tiling.index + 1, conv.output_channels, spec).write(least, launch);
  p.layer.x.taps /= tiling.joined;
  p.layer.group_inputs = tiling.tap_inputs();
  p.layer.group_columns = tiling.group_columns;
  p.layer.columns = tiling.columns();
  p.layer.split_k = launch.grid.cooperating;
  p.layer.filter_width = tiling.filter_width();
  p.layer.filter_stride = conv.filter_per_image ? tiling.filter_rows() * tiling.filter_width() : 0;
  launch.parameters = bytes_of(p);
  spec.launches.push_back(std::move(launch));
}

#define TANDEM_VARIANT(name, numbers, fit, ...) \
  {name, fit<Numbers::numbers>, write_convolution, {__VA_ARGS__}, fuse_convolution, is_available}
#define TANDEM_VARIANTS(shape, fit, ...)                                                 \
  TANDEM_VARIANT("convolution" shape, floating, fit, __VA_ARGS__),                       \
      TANDEM_VARIANT("direct_convolution_quantized" shape, quantized, fit, __VA_ARGS__), \
      TANDEM_VARIANT("convolution_half" shape, half, fit, __VA_ARGS__)
#define TANDEM_DENSE(shape, ...) TANDEM_VARIANTS(shape, fit_convolution, __VA_ARGS__)
#define TANDEM_SEPARABLE(shape, ...) TANDEM_VARIANTS("_separable" shape, fit_separable, __VA_ARGS__)
// Mixed numbers are rarer and get fewer shapes.
#define TANDEM_MIXED(shape, ...) TANDEM_VARIANT("convolution_mixed" shape, mixed, fit_convolution, __VA_ARGS__)

// pNcM is a tile of N pixels by M channels: a work-item's, or if staged a work-group's.
constexpr Variant kConvolutionVariants[] = {
    TANDEM_DENSE("_1x1_p128c128_staged", .pixels = 8, .channels = 8, .taps = 1, .down = 16, .across = 16),
    TANDEM_DENSE("_1x1_p128c64_staged", .pixels = 8, .channels = 4, .taps = 1, .down = 16, .across = 16),
    TANDEM_DENSE("_1x1_p128c32_staged", .pixels = 4, .taps = 1, .down = 32, .across = 8),
    TANDEM_DENSE("_1x1_p32c32_staged", .pixels = 4, .taps = 1, .down = 8, .across = 8),
    TANDEM_DENSE("_1x1_p4c8", .pixels = 4, .channels = 8, .taps = 1),
    TANDEM_DENSE("_1x1_p4c8_image", .pixels = 4, .channels = 8, .taps = 1, .image = true),
    TANDEM_DENSE("_1x1_p4c4", .pixels = 4, .taps = 1),
    TANDEM_DENSE("_1x1_p4c4_split", .pixels = 4, .split = true, .taps = 1),
    TANDEM_DENSE("_1x1_p1c4_split", .pixels = 1, .split = true, .taps = 1),
    TANDEM_DENSE("_p128c64_staged", .pixels = 8, .channels = 4, .down = 16, .across = 16),
    TANDEM_DENSE("_p32c32_staged", .pixels = 4, .down = 8, .across = 8),
    TANDEM_DENSE("_p4c8", .pixels = 4, .channels = 8),
    TANDEM_DENSE("_p4c8_image", .pixels = 4, .channels = 8, .image = true),
    TANDEM_DENSE("_p4c4", .pixels = 4),
    TANDEM_DENSE("_p4c4_split", .pixels = 4, .split = true),
    TANDEM_SEPARABLE("_p2c16_split", .pixels = 2, .channels = 16, .split = true, .taps = 3),
    TANDEM_SEPARABLE("_s1_p2c16_split", .pixels = 2, .channels = 16, .split = true, .taps = 3, .stride = 1),
    TANDEM_MIXED("_1x1_p4c4_split", .pixels = 4, .split = true, .taps = 1),
    TANDEM_MIXED("_1x1_p1c4_split", .pixels = 1, .split = true, .taps = 1),
    TANDEM_MIXED("_p4c4_split", .pixels = 4, .split = true),
};

#undef TANDEM_MIXED
#undef TANDEM_SEPARABLE
#undef TANDEM_DENSE
#undef TANDEM_VARIANTS
#undef TANDEM_VARIANT

}  // namespace

std::span<const Variant> convolution_variants() { return kConvolutionVariants; }

}  // namespace tandem::opencl
