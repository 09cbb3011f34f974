#pragma once

// What kernels need of DecodeDetections, SuppressOverlaps, TopK and Scatter. Any part of their outputs may depend on
// all of their inputs, so their work is never divided into rows.

#include "core/operation.h"
#include "core/ops/indices.h"

namespace tandem {

/// The leading axes of the output, which indices of this shape point into.
IndexedAxes indexed_axes(const Scatter& op, const Shape& indices);

}  // namespace tandem
