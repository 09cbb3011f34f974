#include "runtime/cpu/cpu_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "core/integers.h"
#include "core/memory.h"
#include "runtime/host_backend.h"

namespace tandem {
namespace {

// Handing a task to another core and getting its data back costs a good part of this.
constexpr double kLeastTaskCycles = 12'000;
// Enough for a fast core to make up for a slow one.
constexpr int kTasksPerThread = 4;

/// Part `index` of `parts` nearly equal ones.
Window part_of(int64_t size, int64_t index, int64_t parts) {
  return {size * index / parts, size * (index + 1) / parts};
}

}  // namespace

CpuKernel::CpuKernel(Chain group, ThreadPool& pool) : pool_(pool), outputs_(group.back().outputs.size()) {
  for (const Operation& operation : group) {
    for (const Operand& operand : operation.inputs) constants_.push_back(operand.values);
  }
  inputs_.resize(constants_.size());
}

size_t CpuKernel::scratch_bytes() const {
  return round_up(work_.shared_scratch, kHostAlignment) +
         round_up(work_.thread_scratch, kHostAlignment) * pool_.threads();
}

Status CpuKernel::run(Stream& /*stream*/, const Bindings& bindings, Window window) {
  if (window.size() <= 0) return {};
  bindings_ = &bindings;
  scratch_ = host_address(bindings.scratch);
  for (size_t i = 0; i < inputs_.size(); ++i)
    inputs_[i] = constants_[i] ? constants_[i].get() : host_address(bindings.inputs[i]);
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i] = host_address(bindings.outputs[i]);
  TANDEM_TRY(prepare(window));

  const Window units{window.begin * work_.units_per_row, window.end * work_.units_per_row};
  std::byte* const thread_scratch = scratch_ + round_up(work_.shared_scratch, kHostAlignment);
  const double worthwhile = static_cast<double>(units.size()) * work_.unit_cycles / kLeastTaskCycles;
  if (pool_.threads() == 1 || worthwhile < 2) {
    compute({.units = units, .slices = {0, work_.slices}, .scratch = thread_scratch});
    return {};
  }

  auto wanted = static_cast<int64_t>(std::min<double>(worthwhile, pool_.threads() * kTasksPerThread));
  if (wanted > pool_.threads()) wanted -= wanted % pool_.threads();
  const int64_t granules = ceil_div(units.size(), work_.granule);
  const int64_t unit_parts = std::min(granules, work_.slices_first ? ceil_div(wanted, work_.slices) : wanted);
  const int64_t slice_parts = std::min(work_.slices, ceil_div(wanted, unit_parts));
  pool_.run(static_cast<int>(unit_parts * slice_parts), [&](int task, int thread) {
    const Window own = part_of(granules, task / slice_parts, unit_parts);
    compute(
        {.units = {units.begin + own.begin * work_.granule, std::min(units.begin + own.end * work_.granule, units.end)},
         .slices = part_of(work_.slices, task % slice_parts, slice_parts),
         .scratch = thread_scratch + round_up(work_.thread_scratch, kHostAlignment) * thread});
  });
  return {};
}

}  // namespace tandem
