#include "runtime/opencl/nd_range.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/integers.h"

namespace tandem::opencl {
namespace {

/// The lanes that the launch occupies, with a surcharge for narrow work-groups, whose warps touch more cache lines.
double cost_of(const Extents& extents, const Extents& shape, size_t warp) {
  auto lanes = static_cast<double>(round_up(shape[0] * shape[1] * shape[2], warp));
  for (size_t axis = 0; axis < shape.size(); ++axis) lanes *= static_cast<double>(ceil_div(extents[axis], shape[axis]));
  return lanes * (1 + 0.75 / static_cast<double>(shape[0]));
}

}  // namespace

Extents extents_of(const Grid& grid, const Span& span) {
  const auto items = static_cast<size_t>(grid.items);
  if (grid.dimensions == 1) return {span.blocks * items, 1, 1};
  return {items, static_cast<size_t>(span.blocks_per_line) * grid.cooperating,
          static_cast<size_t>(span.blocks / span.blocks_per_line)};
}

Extents work_group_shape(const Grid& grid, size_t size, const Traits& traits) {
  if (grid.dimensions == 1) return {size, 1, 1};
  Extents best{1, size, 1};
  if (traits.warp == 0) return best;
  const Extents extents = extents_of(grid, grid.span({0, 1}, 1));
  const size_t widest = std::min({extents[0], size / grid.cooperating, static_cast<size_t>(grid.widest)});
  double least = std::numeric_limits<double>::max();
  for (size_t x = widest; x > 0; --x) {
    for (size_t y = std::bit_floor(size / x); y >= static_cast<size_t>(grid.cooperating); y /= 2) {
      const size_t z = std::bit_floor(std::min({size / (x * y), std::bit_ceil(extents[2]), traits.work_group_depth}));
      // Small work-groups would waste few lanes, but fill a core badly. They are only for launches that are small too.
      const bool is_small = x * y * z <= size / 2 && (y < extents[1] || z < extents[2]);
      const double cost = cost_of(extents, {x, y, z}, traits.warp) * (is_small ? 2 : 1);
      if (cost >= least) continue;
      least = cost;
      best = {x, y, z};
    }
  }
  return best;
}

}  // namespace tandem::opencl
