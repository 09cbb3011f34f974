#pragma once

// Layer fusion: neighbouring layers run together, a few rows of the image at a time. The tensors between them then stay
// in one core's cache and take no room in the arena, and the threads synchronise once instead of after each layer. The
// pattern is any two or three neighbours of an inverted residual block:
//
//   convolution  ->  depthwise  ->  1x1 convolution
//
// Each layer, even a lone one, may be followed by unary operators and residual additions. Every layer runs the kernel
// that it would have run alone, so the results are the same bytes.

#include <memory>
#include <vector>

#include "runtime/cpu/cpu_kernel.h"

namespace tandem {

/// Whether chain[next] may be fused with the operations before it. The answer depends on no extent that resizing can
/// change.
bool can_fuse_next(Chain chain, size_t next);

/// One of the kernels to fuse.
struct PackedLayer {
  /// Its plan() must give a CpuKernel that overrides compute_fused().
  std::unique_ptr<PackedKernel> kernel;
  /// How many operations it computes.
  int length;
};

std::unique_ptr<PackedKernel> pack_fused_layers(std::vector<PackedLayer> layers, ThreadPool& pool);

}  // namespace tandem
