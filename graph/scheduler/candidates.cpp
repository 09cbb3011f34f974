#include "graph/scheduler/candidates.h"

#include <algorithm>

#include "graph/lowering/row_ranges.h"

namespace tandem {
namespace {

/// A processor that is this many times slower than the other has too little to add to a split.
constexpr Nanoseconds kMostImbalance = 5;

Assignment assignment_of(const std::vector<bool>& on_gpu) {
  Assignment assignment;
  for (const bool gpu : on_gpu) assignment.sides.push_back(gpu ? Side::gpu : Side::cpu);
  return assignment;
}

/// Kernels that are timed alone find their data in the cache, so a plan's true costs lean one way or the other.
Assignment cheapest_with_cpu_at(int percent, PlacementProblem problem) {
  for (TaskCosts& task : problem.tasks) {
    if (task.cpu != kImpossible) task.cpu = task.cpu * percent / 100;
  }
  return assignment_of(cheapest_placement(problem));
}

int64_t batch_of(const Network& network) {
  if (network.inputs.empty()) return 1;
  const Shape& shape = network.tensors[network.inputs[0]].info.shape;
  return shape.rank() > 1 && shape[0] <= Assignment::kWhole ? std::max(shape[0], 1) : 1;
}

/// A batch is divided between items, which share nothing.
int64_t nearest_share(const Network& network, int64_t share) {
  const int64_t parts = batch_of(network) > 1 ? batch_of(network) : Assignment::kWhole;
  const int64_t taken =
      std::clamp<int64_t>((share * parts + Assignment::kWhole / 2) / Assignment::kWhole, 1, parts - 1);
  return taken * Assignment::kWhole / parts;
}

/// `base` with the chosen segments split so that both sides take equally long, or unchanged if that cannot pay.
Assignment with_split(const Network& network, const CostProfile& profile, const Assignment& base,
                      const std::function<bool(size_t)>& chosen) {
  Assignment split = base;
  TaskCosts total{0, 0};
  for (size_t i = 0; i < profile.segments.size(); ++i) {
    if (!profile.constraints[i].empty() || !chosen(i) || rows_of(network, profile.segments[i].cpu.back()) < 2) continue;
    split.sides[i] = Side::both;
    total = {total.cpu + profile.problem.tasks[i].cpu, total.gpu + profile.problem.tasks[i].gpu};
  }
  if (std::max(total.cpu, total.gpu) >= kMostImbalance * std::min(total.cpu, total.gpu)) return base;
  split.gpu_share = nearest_share(network, Assignment::kWhole * total.cpu / (total.cpu + total.gpu));
  return split;
}

/// For each segment, whether sharing its rows saves more than handing its tensors over costs.
std::vector<bool> find_heavy(const PlacementProblem& problem) {
  std::vector<Nanoseconds> transfer_times(problem.tasks.size());
  for (const Transfer& transfer : problem.transfers) {
    if (transfer.writer != kAbsent) transfer_times[transfer.writer] += transfer.download;
    for (const int32_t reader : transfer.readers) {
      if (reader != kAbsent) transfer_times[reader] += transfer.upload;
    }
  }
  std::vector<bool> heavy(problem.tasks.size());
  for (size_t i = 0; i < heavy.size(); ++i) {
    const auto [cpu, gpu] = problem.tasks[i];
    const auto faster = static_cast<double>(std::min(cpu, gpu));
    heavy[i] = faster * faster / static_cast<double>(cpu + gpu + 1) > static_cast<double>(transfer_times[i]);
  }
  return heavy;
}

}  // namespace

Assignment all_on(Side side, const PlacementProblem& problem) {
  std::vector<bool> on_gpu(problem.tasks.size());
  for (size_t i = 0; i < on_gpu.size(); ++i) {
    on_gpu[i] = side == Side::gpu ? problem.tasks[i].gpu != kImpossible : problem.tasks[i].cpu == kImpossible;
  }
  return assignment_of(on_gpu);
}

std::vector<Assignment> candidates_for(const Network& network, const CostProfile& profile) {
  const PlacementProblem& problem = profile.problem;
  std::vector<Assignment> candidates;
  const auto add = [&](Assignment assignment) {
    if (std::ranges::count(candidates, assignment) == 0) candidates.push_back(std::move(assignment));
  };
  add(all_on(Side::cpu, problem));
  add(all_on(Side::gpu, problem));
  for (const int percent : {100, 70, 140}) add(cheapest_with_cpu_at(percent, problem));
  add(assignment_of(overlapping_placement(problem)));
  // The two sides of a split write one tensor, so they need one type.
  if (profile.mixes_precisions()) return candidates;

  const Assignment cheapest = cheapest_with_cpu_at(100, problem);
  const std::vector<bool> heavy = find_heavy(problem);
  add(with_split(network, profile, cheapest, [&](size_t segment) -> bool { return heavy[segment]; }));
  // Early layers have many rows and little overlap between them. In a batch, all do.
  const size_t segments = profile.segments.size();
  for (const size_t end : {segments / 4, segments / 2, batch_of(network) > 1 ? segments : 0}) {
    add(with_split(network, profile, cheapest, [end](size_t segment) { return segment < end; }));
  }
  return candidates;
}

std::vector<Assignment> neighbours_of(const Network& network, const Assignment& assignment) {
  std::vector<Assignment> neighbours;
  if (assignment.gpu_share == 0) return neighbours;
  int64_t last = 0;
  for (const int64_t step : {-40, -16, 16, 40}) {
    const int64_t share = nearest_share(network, assignment.gpu_share + step);
    if (share != assignment.gpu_share && share != last) neighbours.push_back({assignment.sides, share});
    last = share;
  }
  return neighbours;
}

}  // namespace tandem
