#pragma once

// What the convolution and depthwise variants share: one layer's arithmetic, build options and arguments.

#include "core/ops/convolution.h"
#include "runtime/opencl/ops/epilogue.h"

namespace tandem::opencl {

/// Which kernel's arithmetic a layer needs: float32, 8-bit, float16, or mixed. A mixed layer has float32 or int16
/// inputs and an int8 filter, which is widened as it is read.
enum class Numbers : uint8_t { floating, quantized, half, mixed };

Numbers numbers_of(const Operation& layer);

/// The options of convolution_output.clh.
BuildOptions number_options(const Operation& layer, const Traits& traits);

/// Fills in everything but the members that depend on the variant's tile.
ConvolutionParameters parameters_of(const Operation& layer);

/// The bias of group[layer], or a table of zeros if it has none.
Region bias_of(Chain group, size_t layer, KernelSpec& spec);

/// How a kernel counts output channels: each `run` of them, which is one group of a grouped convolution, is padded to
/// `padded_run` and cut into blocks of `block`.
struct ChannelLayout {
  int32_t run, padded_run, block;
};

/// If the filter is quantized, appends its per-channel multipliers to the launch's tensors, as the Factors of
/// convolution_output.clh.
void add_factors(const Operation& layer, ChannelLayout layout, KernelSpec& spec, Launch& launch);

/// Whether a depthwise layer has the window that the tile is compiled for, and whole vectors of `lanes` channels.
bool has_window_of(const Convolution& depthwise, const Tile& tile, int32_t lanes);

}  // namespace tandem::opencl
