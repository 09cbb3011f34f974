#pragma once

// Divides a long reduction among work-items, in one launch or two. cl_kernels/shared_reduce.clh is the device's side.

#include <algorithm>

#include "runtime/opencl/ops/common.h"

namespace tandem::opencl {

/// Describes the reduction that each task of a launch performs.
struct SharedReduce {
  /// How many steps of a task may be given to different work-items.
  int64_t steps = 0;
  /// Whether neighbouring steps read neighbouring memory.
  bool contiguous = false;
  /// The size of the kernel's State, which is one partial result.
  size_t state_bytes = 0;
  /// How many neighbouring tasks read neighbouring vectors.
  int64_t neighbours = 1;
};

/// Adds the launches of a reduction to the spec. `launch` has the grid in which each work-item does one whole task, and
/// `p` is the kernel's parameters, whose `split` is filled in here.
void add_shared_reduce(const Traits& traits, Launch launch, auto p, const SharedReduce& reduction, KernelSpec& spec) {
  // Below this many steps for a work-item, a second launch costs more than it saves.
  constexpr int64_t kLongRun = 64, kShortRun = 8;
  const Grid alone = launch.grid;
  const int64_t tasks = alone.span({0, 1}, 1).blocks * alone.items;
  // A work-group keeps room for up to four neighbours, or its warps would use little of each cache line that they read.
  // A discrete GPU gains more from shorter runs of steps.
  const auto neighbours = static_cast<int32_t>(traits.is_discrete         ? 1
                                               : reduction.neighbours > 2 ? 4
                                                                          : reduction.neighbours);
  const int32_t split_k = std::min(choose_split_k(traits, tasks, reduction.steps, reduction.contiguous),
                                   std::max(traits.work_group / neighbours, 1));
  const int64_t run = reduction.steps / split_k;
  // The steps wait on memory, so a discrete GPU takes more work-items than it needs for arithmetic.
  const int64_t wanted = int64_t{traits.busy_items} * (traits.is_discrete ? 4 : 1);
  const auto splits =
      static_cast<int32_t>(run < kLongRun ? 1 : std::min(run / kShortRun, ceil_div(wanted, tasks * split_k)));
  // The output stands in for partial results that will not be written.
  launch.tensors.push_back(splits > 1 ? spec.scratch(tasks * splits * reduction.state_bytes) : KernelSpec::output());
  const auto add = [&](ReduceSplit split) {
    p.split = split;
    launch.parameters = bytes_of(p);
    launch.grid.cooperating = split.split_k;
    launch.grid.items = alone.items * split.split_k * split.splits;
    spec.launches.push_back(launch);
  };
  add({.split_k = split_k, .splits = splits});
  if (splits > 1)
    add({.split_k = choose_split_k(traits, tasks, splits, reduction.contiguous), .splits = 1, .partials = splits});
}

}  // namespace tandem::opencl
