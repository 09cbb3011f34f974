#pragma once

// Bounds on how far a CPU convolution kernel pads the weights that it packs. Loading estimates a layer's memory from
// them, before any kernel is chosen, so each kernel's tile must divide them.

#include <cstdint>

namespace tandem {

/// Output channels are padded to a multiple of a tile's columns.
inline constexpr int kMostTileCols = 64;
/// The length of a sum is padded to a multiple of a tile's depth.
inline constexpr int kMostTileDepth = 16;
/// A convolution keeps an indirection table only if one image has at most this many taps, over all its pixels.
inline constexpr int64_t kMostIndirectTaps = 1 << 22;

/// The templates that describe matrix and depthwise kernels assert this of each one.
consteval bool is_within_tile_limits(int cols, int depth = 1) {
  return kMostTileCols % cols == 0 && kMostTileDepth % depth == 0;
}

}  // namespace tandem
