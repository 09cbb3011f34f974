#pragma once

// What is too rare to deserve a vector kernel runs the reference's loops: int64, integer division and powers, quantized
// products, and reductions of nothing. In models, these are a few elements of shape arithmetic.

#include "runtime/cpu/selector.h"

namespace tandem {

/// Whether a Binary, Unary, Cast or Reduce is one of those, whatever its shapes.
bool is_scalar_work(const Operation& operation);

/// Plans as `packed` does, except for an empty input, which resizing may bring about at any time.
Result<std::unique_ptr<PackedKernel>> unless_empty(Result<std::unique_ptr<PackedKernel>> packed);

/// As pack_nothing(), for a Reduce whose Kernel needs at least one value.
template <class Kernel, class Row>
Result<std::unique_ptr<PackedKernel>> pack_reduction(Chain group, const KernelRow& row, ThreadPool& pool) {
  return unless_empty(pack_nothing<Kernel, Row>(group, row, pool));
}

}  // namespace tandem
