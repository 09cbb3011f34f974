#pragma once

// Grids for kernels whose work-items each loop over several vectors. cl_kernels/sweep.clh is the device's side.

#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {

/// As lanes_of(), for a kernel that computes with each lane.
int32_t computed_lanes(DataType type, const Traits& traits);
/// As computed_lanes(), but fewer where those would leave every pixel a partial vector.
int32_t channel_lanes(DataType type, int32_t channels, const Traits& traits);

/// How many of a launch's `vectors` each work-item should take, up to `most`.
int32_t choose_steps(const Traits& traits, int64_t vectors, int32_t most = 8);

/// For EACH_VECTOR.
Grid flat_grid(const Traits& traits, int64_t elements, int32_t lanes);

/// Whether the runs of `width` elements of the operation's output can be a sweep's units. A RowRange must not cut them.
bool can_be_units(const Operation& operation, int64_t width);
/// For sweep_of(). The `elements` form units of `width`, and those form lines of `line`.
Grid sweep_grid(const Traits& traits, int64_t elements, int32_t width, int64_t line, int32_t lanes);

}  // namespace tandem::opencl
