#pragma once

// Neighbouring layers that run a few lines of an image at a time, so that what passes between them stays in one core's
// cache, and the threads meet once instead of after each:
//
//   (convolution)  ->  (depthwise  ->  (1x1 convolution))
//
// Each may be followed by functions of one value, such as a table activation, and by residual additions. Every stage
// is the kernel that would have run alone, so the results are the same bytes.

#include <memory>
#include <vector>

#include "runtime/cpu/cpu_kernel.h"

namespace tandem {

/// Whether the operation at `next` may join those before it. It depends on no extent that resizing may change.
bool can_fuse_next(Chain chain, size_t next);

struct PackedLayer {
  /// Plans a CpuKernel.
  std::unique_ptr<PackedKernel> kernel;
  int length;
};

std::unique_ptr<PackedKernel> pack_fused_layers(std::vector<PackedLayer> layers, ThreadPool& pool);

}  // namespace tandem
