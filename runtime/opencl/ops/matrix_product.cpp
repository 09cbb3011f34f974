// FullyConnected of int16 by int16, as in attention. Both sides usually change with each run, so neither is packed.

#include "core/ops/convolution.h"
#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {
namespace {

void write_product(const Request& request, KernelSpec& spec) {
  const Operation& head = request.head();
  const Convolution conv = convolution_of(head);
  // The mantissas, and then the shifts.
  std::vector<int32_t> factors(size_t{2} * conv.output_channels);
  for (int32_t channel = 0; channel < conv.output_channels; ++channel) {
    const WideMultiplier factor = to_wide(channel_multiplier(head, channel));
    factors[channel] = factor.mantissa;
    factors[conv.output_channels + channel] = factor.shift;
  }
  const IntRange range = activation_range(conv.activation, head.output());
  const bool has_bias = head.has_input(kBiasInput);
  const ProductParameters p{.depth = conv.input_channels,
                            .channels = conv.output_channels,
                            .bias_bytes = has_bias ? static_cast<int>(size_of(head.input(kBiasInput).type)) : 0,
                            .low = range.min,
                            .high = range.max};
  // A Mali has registers for the 64-bit sums of only one row.
  const int32_t rows = request.traits.is_mali ? 1 : 4;
  spec.launches.push_back({.kernel = "matrix_product",
                           .options = BuildOptions().define("ROWS", rows),
                           .tensors = {spec.input(request.chain, 0), spec.input(request.chain, kFilterInput),
                                       has_bias ? spec.input(request.chain, kBiasInput) : KernelSpec::output(),
                                       spec.table(std::move(factors)), KernelSpec::output()},
                           .parameters = bytes_of(p),
                           .grid = {.units = conv.output_pixels(),
                                    .line = conv.filter_per_image ? conv.height.output : 0,
                                    .block = rows,
                                    .items = ceil_div(conv.output_channels, kLanes),
                                    .dimensions = 3}});
}

Fit fit_product(const Request& request) { return is_int16_product(request.head()) ? Fit::preferred : Fit::none; }

constexpr Variant kMatrixProductVariants[] = {{"matrix_product_i16", fit_product, write_product}};

}  // namespace

std::span<const Variant> matrix_product_variants() { return kMatrixProductVariants; }

}  // namespace tandem::opencl
