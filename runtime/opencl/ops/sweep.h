#pragma once

// How much a work-item takes in the kernels that memory limits: the lanes in a vector, and the vectors that it loops
// over. cl_kernels/sweep.clh is the device's side.

#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {

/// As lanes_of(), for a kernel that computes with each lane.
int32_t computed_lanes(DataType type, const Traits& traits);
/// As computed_lanes(), but fewer where those would leave every pixel a partial vector, or spill in a post-op.
int32_t channel_lanes(const Request& request, DataType type, int32_t channels);
/// Whether the group's epilogue evaluates functions of floats, which take many registers.
bool has_float_functions(Chain group);

/// Finding a work-item's place is a small part of this many steps.
inline constexpr int32_t kMostSteps = 8;
/// How many of a launch's `vectors` each work-item should take, so that enough are left to keep the device busy.
int32_t choose_steps(const Traits& traits, int64_t vectors, int32_t most = kMostSteps);

/// For EACH_VECTOR.
Grid flat_grid(const Traits& traits, int64_t elements, int32_t lanes);

/// Whether the runs of `width` elements of the operation's output can be a sweep's units. A RowRange must not cut them.
bool can_be_units(const Operation& operation, int64_t width);
/// For sweep_of(). The `elements` form units of `width`, and those form lines of `line`.
Grid sweep_grid(const Traits& traits, int64_t elements, int32_t width, int64_t line, int32_t lanes);

}  // namespace tandem::opencl
