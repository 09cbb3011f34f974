#pragma once

// Broadcasting for elementwise micro-kernels, which take only dense inputs in whole blocks. A broadcast input is
// expanded into scratch memory one tile at a time. The expansion is reused while it stays the same, as it does for a
// bias or a scalar.

#include "core/microkernels/elementwise.h"
#include "core/ops/traversal.h"
#include "runtime/cpu/index_range.h"

namespace tandem {

/// Runs the kernel on any number of dense elements. A last partial block goes through a buffer. `b` may be null.
void apply_dense(const ElementwiseKernel& kernel, const std::byte* a, const std::byte* b, std::byte* output,
                 size_t count, const ElementwiseParams& parameters);

class Broadcaster {
 public:
  Broadcaster(const ElementwiseKernel& kernel, const Traversal& traversal);

  const ElementwiseKernel& kernel() const { return kernel_; }
  size_t scratch_bytes() const;
  /// Computes these elements of the output. The pointers address whole tensors.
  void run(std::array<const std::byte*, 2> inputs, std::byte* output, IndexRange elements,
           const ElementwiseParams& parameters, std::byte* scratch) const;

 private:
  size_t tile_bytes() const;
  /// Writes `steps` indices of an axis of one input densely at `to`, and returns their end. It may write up to 15 bytes
  /// more.
  std::byte* expand(int input, int axis, int32_t steps, const std::byte* from, std::byte* to) const;

  const ElementwiseKernel& kernel_;
  Traversal traversal_;
  std::array<size_t, 2> sizes_;
  std::array<bool, 2> expands_{};
  /// A tile is up to `steps_` indices of `axis_`, each with the `inner_` elements of the later axes.
  int axis_;
  int32_t inner_ = 1;
  int32_t steps_;
};

}  // namespace tandem
