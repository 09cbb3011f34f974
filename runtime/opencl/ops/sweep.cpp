#include "runtime/opencl/ops/sweep.h"

#include <algorithm>

namespace tandem::opencl {

int32_t computed_lanes(DataType type, const Traits& traits) {
  // Each lane takes a whole register, of which a Mali has 64.
  constexpr int32_t kMostLanes = 8;
  return traits.is_discrete ? lanes_of(type) : std::min(lanes_of(type), kMostLanes);
}

int32_t channel_lanes(const Request& request, DataType type, int32_t channels) {
  const int32_t widest = computed_lanes(type, request.traits);
  return channels % widest == 0 && !has_float_functions(request.chain) ? widest : kLanes;
}

bool has_float_functions(Chain group) {
  return std::ranges::any_of(group, [](const Operation& operation) {
    const auto* unary = std::get_if<Unary>(operation.op);
    return unary != nullptr && unary->kind != UnaryKind::identity && is_float(operation.input().type);
  });
}

int32_t choose_steps(const Traits& traits, int64_t vectors, int32_t most) {
  const int64_t fewest_items = int64_t{traits.busy_items} * (traits.is_discrete ? 32 : 1);
  return static_cast<int32_t>(std::clamp<int64_t>(vectors / fewest_items, 1, most));
}

Grid flat_grid(const Traits& traits, int64_t elements, int32_t lanes) {
  return {.units = elements, .block = lanes * choose_steps(traits, elements / lanes)};
}

bool can_be_units(const Operation& operation, int64_t width) {
  const int64_t runs = operation.output().shape.elements() / width;
  return width > 1 && runs > 1 && runs % output_rows(operation) == 0;
}

Grid sweep_grid(const Traits& traits, int64_t elements, int32_t width, int64_t line, int32_t lanes) {
  const int64_t units = elements / width;
  const int32_t step_units = width == 1 ? lanes : 1, items = ceil_div(width, lanes);
  // A short line takes fewer steps, so that neighbouring work-items still cover whole cache lines.
  constexpr int64_t kFewestNeighbours = 4;
  const int64_t most = std::clamp<int64_t>(line / step_units * items / kFewestNeighbours, 1, kMostSteps);
  return {.units = units,
          .line = line,
          .block = step_units * choose_steps(traits, units / step_units * items, static_cast<int32_t>(most)),
          .items = items,
          .dimensions = 3};
}

}  // namespace tandem::opencl
