#include "graph/scheduler/trial_policy.h"

#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "graph/ir/fingerprint.h"
#include "runtime/os/files.h"

namespace tandem {
namespace {

// What a trial is expected to take. Nodes share programs, so few models need more than kMostPrograms.
constexpr Nanoseconds kDriverLoad = 500'000'000;
constexpr Nanoseconds kProgramBuild = 250'000'000;
constexpr int64_t kMostPrograms = 16;
/// Timing the kernels and the candidate plans costs about this many runs.
constexpr int64_t kMeasuringRuns = 50;

}  // namespace

Status admit_driver(ContextState& context, BackendKind asked) {
  TANDEM_ASSIGN(const Backend* const gpu, context.backend(BackendKind::gpu));
  const std::string_view fault = gpu->known_fault();
  if (fault.empty()) return {};
  if (asked == BackendKind::automatic) return failure(StatusCode::unavailable, "the GPU is not used: ", fault);
  context.log().write(LogLevel::warning, {fault});
  return {};
}

UsageMeter::UsageMeter(const Network& network)
    : compile_time_(kDriverLoad + kProgramBuild * std::min<int64_t>(std::ssize(network.nodes), kMostPrograms)) {}

bool UsageMeter::add_run(Nanoseconds time) {
  // If two threads race here, the shortest is at worst that of the other's run.
  if (time < shortest_) shortest_ = time;
  return (total_ += time) >= compile_time_ + kMeasuringRuns * shortest_ && !is_too_fast_for_gpu();
}

GpuPlanHint::GpuPlanHint(const std::string& folder, const Network& network, std::span<const BackendKind> pins) {
  if (folder.empty()) return;
  Fingerprint key;
  for (NodeIndex node = 0; node < std::ssize(network.nodes); ++node) {
    key.add_operators(network, {&node, 1}).add_shapes(network, {&node, 1}).add(name_of(pins[node]));
  }
  if (std::ranges::any_of(network.nodes, &Node::allows_half)) key.add("half");
  path_ = concat(folder, "/gpu-plan-", hex(key.value()));
}

bool GpuPlanHint::exists() const { return !path_.empty() && file_exists(path_); }

void GpuPlanHint::set(bool chose_gpu) const {
  if (path_.empty() || chose_gpu == exists()) return;
  if (chose_gpu) {
    // The cost file has already reported a folder that cannot be written.
    static_cast<void>(write_atomically(path_, ""));
  } else {
    unlink(path_.c_str());
  }
}

}  // namespace tandem
