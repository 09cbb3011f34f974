#pragma once

// What the convolution and depthwise families share: one layer's numbers, options and arguments.

#include "core/ops/convolution.h"
#include "runtime/opencl/ops/epilogue.h"

namespace tandem::opencl {

/// Mixed numbers are those whose int8 filter is widened as it is read.
enum class Numbers : uint8_t { floating, quantized, half, mixed };

Numbers numbers_of(const Operation& layer);

/// The options of convolution_output.clh.
BuildOptions number_options(const Operation& layer, const Traits& traits);

/// All but how the launch is tiled.
ConvolutionParameters parameters_of(const Operation& layer);

/// The bias of one of the group's operations, or enough zeros to be read as one.
Region bias_of(Chain group, size_t layer, KernelSpec& spec);

/// How channels are laid out for a kernel: each run of them is padded, and cut into blocks.
struct ChannelLayout {
  int32_t run, padded_run, block;
};

/// Appends the layer's Factors, if its filter is quantized.
void add_factors(const Operation& layer, ChannelLayout layout, KernelSpec& spec, Launch& launch);

/// Whether a depthwise layer has the window that the tile is compiled for, and whole vectors of `lanes` channels.
bool has_window_of(const Convolution& depthwise, const Tile& tile, int32_t lanes);

}  // namespace tandem::opencl
