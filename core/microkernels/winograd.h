#pragma once

// The contract of the Winograd F(2x2, 3x3) micro-kernels for float32. They take 16 products for a tile of 2x2 outputs,
// where direct convolution takes 36. With d a 4x4 patch of the input and g a filter, the tile is A' ((G g G') * (B' d
// B)) A, where * is elementwise, ' is the transpose, and
//
//   B' = 1  0 -1  0      G = 1    0    0        A' = 1  1  1  0
//        0  1  1  0          1/2  1/2  1/2           0  1 -1 -1
//        0 -1  1  0          1/2 -1/2  1/2
//        0  1  0 -1          0    0    1
//
// Summed over the input channels, each of the 16 elements is a matrix product whose rows are tiles: a plane.

#include "core/microkernels/gemm.h"

namespace tandem {

inline constexpr int kWinogradPlanes = 16;
/// This plane is added once to every output of a tile, so it carries the bias.
inline constexpr int kWinogradBiasPlane = 5;
/// The fewest channels that the transforms take. They need one whole vector, and no vector has more lanes than this.
inline constexpr int kLeastWinogradChannels = 16;

/// Computes B' d B for a run of horizontally adjacent tiles. Steps are in floats.
struct WinogradInputArgs {
  /// The four input lines under the tiles. One that is outside the input is `padding`, a line of zeros.
  const float* lines[4];
  const float* padding;
  /// The x of the first tile's first pixel, and the input's width. Pixels outside [0, width) read as zeros.
  int first_cell, width;
  int tiles, channels;
  /// [plane][tile][channel].
  float* planes;
  size_t plane_step;
};

/// Applies A' and A to a run of tiles, and then the epilogue and the clamp.
struct WinogradOutputArgs {
  /// [plane][tile][Tile::cols].
  const float* planes;
  size_t plane_step;
  /// The first of the outputs on each of two lines, or null for a line that is not wanted.
  float* lines[2];
  /// As in GemmArgs.
  const float* residuals[2];
  const float* slopes;
  size_t pixel_step;
  int pixels, cols;
  float min, max;
};

struct WinogradKernel : KernelInfo {
  GemmKernel gemm;
  void (*transform_input)(const WinogradInputArgs& args);
  void (*transform_output)(const WinogradOutputArgs& args);
};

}  // namespace tandem
