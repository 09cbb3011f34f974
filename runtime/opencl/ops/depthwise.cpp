// Depthwise convolution, with its epilogue.

#include "runtime/opencl/ops/convolution_layer.h"

namespace tandem::opencl {
namespace {

/// The table goes from the most reuse to the most work-items, and the first variant that keeps the device busy is
/// preferred.
template <Numbers numbers>
Fit fit_depthwise(const Request& request) {
  if (!request.op<DepthwiseConv2D>() || numbers_of(request.head()) != numbers) return Fit::none;
  const Tile& tile = request.tile;
  if (tile.taps == 0) return Fit::preferred;
  const Convolution conv = convolution_of(request.head());
  if (!has_window_of(conv, tile, tile.channels)) return Fit::none;
  const int64_t items = conv.output_pixels() / tile.pixels * (conv.output_channels / tile.channels);
  const bool is_busy = tile.pixels == 1 || items >= request.traits.busy_items;
  return is_busy && tile.channels == kLanes ? Fit::preferred : Fit::possible;
}

FusionExtent fuse_depthwise(const Request& request) { return fuse_epilogue(request.chain, 1); }

void write_depthwise(const Request& request, KernelSpec& spec) {
  const Operation& head = request.head();
  const Convolution conv = convolution_of(head);
  const Tile& tile = request.tile;
  DepthwiseLaunch p{.layer = parameters_of(head)};
  p.layer.columns = ceil_div(conv.output_channels, tile.channels);
  Launch launch{.kernel = is_float(head.input().type) ? "depthwise_convolution" : "depthwise_convolution_quantized",
                .options = number_options(head, request.traits).define("LANES", tile.channels),
                .tensors = {spec.input(request.chain, 0), spec.input(request.chain, kFilterInput),
                            bias_of(request.chain, 0, spec)},
                .grid = {.units = conv.output_pixels(),
                         .line = conv.width.output,
                         .block = tile.pixels,
                         .items = p.layer.columns},
                .work_groups = {.unbounded = true}};
  if (tile.taps != 0) launch.options.define("TAPS", tile.taps).define("PIXELS", tile.pixels);
  if (tile.stride != 0) launch.options.define("STRIDE", tile.stride);
  add_factors(head, {conv.output_channels, p.layer.columns * tile.channels, tile.channels}, spec, launch);
  p.epilogue = Epilogue(request.chain, 1, conv.output_channels, spec).write(Epilogue::Least::none, launch);
  launch.parameters = bytes_of(p);
  spec.launches.push_back(std::move(launch));
}

#define TANDEM_VARIANT(name, numbers, ...) \
  {"depthwise_convolution" name, fit_depthwise<Numbers::numbers>, write_depthwise, {__VA_ARGS__}, fuse_depthwise}
#define TANDEM_VARIANTS(shape, ...)                                                                         \
  TANDEM_VARIANT(shape, floating, __VA_ARGS__), TANDEM_VARIANT("_quantized" shape, quantized, __VA_ARGS__), \
      TANDEM_VARIANT("_half" shape, half, __VA_ARGS__)

// sN is the stride, pN the neighbouring pixels that share their loads, and cN the channels if not 4.
constexpr Variant kDepthwiseVariants[] = {
    TANDEM_VARIANTS("_3x3_s1_p4", .pixels = 4, .taps = 3, .stride = 1),
    TANDEM_VARIANTS("_3x3_s2_p2", .pixels = 2, .taps = 3, .stride = 2),
    TANDEM_VARIANTS("_3x3_s1_p2c8", .pixels = 2, .channels = 8, .taps = 3, .stride = 1),
    TANDEM_VARIANTS("_5x5_s1_p4", .pixels = 4, .taps = 5, .stride = 1),
    TANDEM_VARIANTS("_3x3", .taps = 3),
    TANDEM_VARIANTS("_5x5", .taps = 5),
    TANDEM_VARIANTS("", .taps = 0),
    TANDEM_VARIANT("_mixed_3x3", mixed, .taps = 3),
    TANDEM_VARIANT("_mixed", mixed, .taps = 0),
};

#undef TANDEM_VARIANTS
#undef TANDEM_VARIANT

}  // namespace

std::span<const Variant> depthwise_variants() { return kDepthwiseVariants; }

}  // namespace tandem::opencl
