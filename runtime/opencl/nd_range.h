#pragma once

// How the work-items of a launch are laid out over three axes, and cut into work-groups.

#include <array>
#include <cstddef>

#include "runtime/opencl/driver/traits.h"
#include "runtime/opencl/kernel_spec.h"

namespace tandem::opencl {

/// Work-items along each axis.
using Extents = std::array<size_t, 3>;

/// The work-items that a Span of the grid needs, before they are rounded up to whole work-groups.
Extents extents_of(const Grid& grid, const Span& span);

/// The shape of a work-group of at most `size` work-items, a power of two that is at least grid.cooperating. It is the
/// one that leaves the fewest lanes of the device idle, and of those the widest, since the first axis runs along
/// memory.
Extents work_group_shape(const Grid& grid, size_t size, const Traits& traits);

}  // namespace tandem::opencl
