#include "graph/scheduler/plan_search.h"

#include <algorithm>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/ir/file_constants.h"
#include "graph/ir/footprint.h"
#include "graph/ir/queries.h"
#include "graph/scheduler/candidates.h"

namespace tandem {
namespace {

constexpr size_t kRounds = 9;
constexpr Nanoseconds kSampleTime = 2'000'000;
/// A plan must be this much faster than a simpler one to replace it, so that noise does not.
constexpr double kPlanMargin = 1.04;
/// For a plan with hand-overs in its midst, whose time varies more.
constexpr double kMixedMargin = 1.1;
/// Rounding errors add up over a whole network.
constexpr double kWholeRunSlack = 10;
/// A GPU that is this many times slower than the CPU has too little to add to a stream.
constexpr Nanoseconds kSlowestHelper = 8;

Nanoseconds median_of(std::vector<Nanoseconds> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

/// What the memory limit leaves for a trial's activations. A runner goes on meanwhile, the GPU has weights of its own,
/// and outputs are kept twice to be compared.
int64_t room_for_trial(const Plan& cpu_plan) {
  const Network& network = *cpu_plan.network;
  int64_t taken = cpu_plan.arena_bytes() + 2 * port_bytes(network);
  for (const Node& node : network.nodes) taken += is_large_table(network, node, 0) ? 0 : kernel_bytes(network, node);
  return network.budget.bytes_left() - taken;
}

/// For each sink, whether it depends on rounding or ranking floats, where a small and rightful error can have any
/// effect.
std::vector<bool> find_fragile_sinks(const Network& network) {
  std::vector<bool> fragile(network.tensors.size());
  for (const Node& node : network.nodes) {
    const auto holds_floats = [&](TensorIndex tensor) { return is_float(network.tensors[tensor].info.type); };
    const bool decides =
        std::holds_alternative<DecodeDetections>(node.op) || !std::ranges::all_of(node.outputs, holds_floats);
    const bool is_fragile = std::ranges::any_of(node.inputs, [&](TensorIndex input) {
      return input != kAbsent && (fragile[input] || (decides && holds_floats(input)));
    });
    for (const TensorIndex output : node.outputs) fragile[output] = is_fragile;
  }
  std::vector<bool> sinks;
  for (const TensorIndex sink : sinks_of(network)) sinks.push_back(fragile[sink]);
  return sinks;
}

/// Seeded inputs, and the CPU's outputs for them.
class Trial {
 public:
  Status prepare(ContextState& context, const std::shared_ptr<const Plan>& cpu_plan) {
    const Network& network = *cpu_plan->network;
    TANDEM_ASSIGN(sources_, seeded_tensors(network, sources_of(network)));
    TANDEM_ASSIGN(expected_, seeded_tensors(network, sinks_of(network)));
    TANDEM_ASSIGN(const auto cpu, Executor::create(context, cpu_plan));
    fragile_ = find_fragile_sinks(network);
    bind(expected_);
    return run(*cpu);
  }

  Status run(Executor& executor) const { return executor.run(ports_); }

  Result<std::unique_ptr<Executor>> check(ContextState& context, std::shared_ptr<const Plan> plan) {
    TANDEM_ASSIGN(actual_, seeded_tensors(*plan->network, sinks_of(*plan->network)));
    bind(actual_);
    TANDEM_ASSIGN(std::unique_ptr<Executor> executor, Executor::create(context, std::move(plan)));
    TANDEM_TRY(run(*executor));
    for (size_t i = 0; i < actual_.size(); ++i) {
      if (fragile_[i]) continue;
      if (const std::string found = difference(expected_[i], actual_[i], kWholeRunSlack); !found.empty()) {
        return failure(StatusCode::device_error, "a run with the GPU does not match the CPU: in output ", i, ", ",
                       found);
      }
    }
    return executor;
  }

 private:
  void bind(std::span<const Tensor> sinks) {
    ports_.clear();
    for (const Tensor& tensor : sources_) ports_.push_back(tensor.data());
    for (const Tensor& tensor : sinks) ports_.push_back(tensor.data());
  }

  std::vector<Tensor> sources_;
  std::vector<Tensor> expected_;
  std::vector<Tensor> actual_;
  std::vector<void*> ports_;
  std::vector<bool> fragile_;
};

struct Candidate {
  Assignment assignment;
  /// Null once it has no chance.
  std::unique_ptr<Executor> executor;
  std::vector<Nanoseconds> samples;
  Nanoseconds time = kImpossible;
};

class PlanSearch {
 public:
  PlanSearch(const TuningRound& tuning, CostProfile survey, std::shared_ptr<const Plan> cpu_plan)
      : tuning_(tuning), network_(*tuning.network), survey_(std::move(survey)), cpu_plan_(std::move(cpu_plan)) {}

  Result<Tuned> run(CostFile& costs, bool for_streams) {
    if (tuning_.measure_again || !recall(costs)) {
      TANDEM_TRY(choose());
      remember(costs);
    }
    Tuned tuned{.times = times_, .decisions = decisions(), .fault = survey_.fault};
    TANDEM_ASSIGN(tuned.chosen, instantiate(chosen_));
    if (for_streams && times_.gpu < kSlowestHelper * times_.cpu) {
      TANDEM_ASSIGN(tuned.gpu, instantiate(all_on(Side::gpu, survey_.problem)));
    }
    return tuned;
  }

 private:
  static constexpr size_t kNumbersBeforeSides = 4;

  bool recall(const CostFile& costs) {
    const CostFile::Numbers* stored = costs.find(survey_.key, kNumbersBeforeSides + survey_.units.size());
    if (stored == nullptr) return false;
    times_ = {(*stored)[0], (*stored)[1], (*stored)[2]};
    chosen_ = {.gpu_share = std::min((*stored)[3], Assignment::kWhole)};
    for (const int64_t side : std::span(*stored).subspan(kNumbersBeforeSides)) {
      const TaskCosts& task = survey_.problem.tasks[chosen_.sides.size()];
      const auto chosen = static_cast<Side>(std::min<int64_t>(side, 2));
      if ((chosen != Side::cpu && task.gpu == kImpossible) || (chosen != Side::gpu && task.cpu == kImpossible))
        return false;
      chosen_.sides.push_back(chosen);
    }
    return true;
  }

  void remember(CostFile& costs) const {
    CostFile::Numbers numbers{times_.chosen, times_.cpu, times_.gpu, chosen_.gpu_share};
    for (const Side side : chosen_.sides) numbers.push_back(static_cast<int64_t>(side));
    costs.set(survey_.key, std::move(numbers));
  }

  Result<std::unique_ptr<Executor>> instantiate(const Assignment& assignment) {
    std::vector<FusedGroup> groups = groups_for(network_, survey_.units, assignment);
    TANDEM_TRY(tuning_.pack(groups));
    TANDEM_ASSIGN(auto plan, make_plan(tuning_.context, tuning_.network, std::move(groups)));
    if (!trial_) TANDEM_TRY(trial_.emplace().prepare(tuning_.context, cpu_plan_));
    return trial_->check(tuning_.context, std::move(plan));
  }

  /// The first run wakes threads and fills caches, and counts only if it is the fastest of few.
  Status sample(Candidate& entrant) {
    const auto again = [](size_t samples, Nanoseconds elapsed) { return samples < 2 || elapsed < kSampleTime; };
    TANDEM_ASSIGN(auto times, tuning_.sample([&] { return trial_->run(*entrant.executor); }, again));
    entrant.samples.push_back(median_of(std::move(times)));
    entrant.time = median_of(entrant.samples);
    return {};
  }

  /// Entrants take turns, so that a disturbance meets them all. Returns the winner's place.
  Result<size_t> race(std::vector<Candidate>& entrants) {
    for (size_t round = 0; round < kRounds; ++round) {
      tuning_.progress("timing plans", round, kRounds);
      for (Candidate& entrant : entrants) {
        if (round == 0) {
          TANDEM_ASSIGN(entrant.executor, instantiate(entrant.assignment));
        }
        if (entrant.executor) TANDEM_TRY(sample(entrant));
      }
      const Nanoseconds best = std::ranges::min_element(entrants, {}, &Candidate::time)->time;
      for (Candidate& entrant : std::span(entrants).subspan(1)) {
        if (std::ranges::min(entrant.samples) > best * (round == 0 ? 6 : 3) / 2) entrant.executor.reset();
      }
    }
    size_t winner = 0;
    for (size_t i = 1; i < entrants.size(); ++i) {
      if (entrants[i].executor &&
          beats(entrants[i], entrants[winner],
                is_mixed(entrants[i]) && !is_mixed(entrants[winner]) ? kMixedMargin : kPlanMargin))
        winner = i;
    }
    return winner;
  }

  bool is_mixed(const Candidate& entrant) const {
    return entrant.assignment != all_on(Side::cpu, survey_.problem) &&
           entrant.assignment != all_on(Side::gpu, survey_.problem);
  }

  /// By the margin, and in two rounds out of three.
  static bool beats(const Candidate& challenger, const Candidate& holder, double margin) {
    size_t wins = 0;
    for (size_t round = 0; round < kRounds; ++round) wins += challenger.samples[round] < holder.samples[round] ? 1 : 0;
    return 3 * wins >= 2 * kRounds && static_cast<double>(challenger.time) * margin < static_cast<double>(holder.time);
  }

  Status choose() {
    std::vector<Candidate> entrants;
    for (Assignment& candidate : candidates_for(network_, survey_)) entrants.push_back({std::move(candidate)});
    // All the entrants hold their arenas at once. A mixed one has an arena on each side, and may fuse less than the
    // CPU. The first two have one arena each, and check_room_for_trial() has seen to those.
    const int64_t arena = std::max(cpu_plan_->arena_bytes(), activation_bytes(network_));
    const int64_t room = room_for_trial(*cpu_plan_) / (2 * arena + 1);
    entrants.resize(static_cast<size_t>(std::min<int64_t>(std::ssize(entrants), std::max<int64_t>(room, 2))));
    TANDEM_ASSIGN(size_t winner, race(entrants));
    chosen_ = entrants[winner].assignment;
    times_ = {entrants[winner].time, entrants[0].time, entrants.size() > 1 ? entrants[1].time : kImpossible};

    std::vector<Assignment> neighbours = neighbours_of(network_, chosen_);
    if (neighbours.empty() || std::ssize(neighbours) >= room) return {};
    entrants.clear();
    entrants.push_back({chosen_});
    for (Assignment& neighbour : neighbours) entrants.push_back({std::move(neighbour)});
    TANDEM_ASSIGN(winner, race(entrants));
    chosen_ = entrants[winner].assignment;
    times_.chosen = entrants[winner].time;
    return {};
  }

  std::string reason_for(size_t unit) const {
    if (!survey_.constraints[unit].empty()) return survey_.constraints[unit];
    if (chosen_.sides[unit] == Side::both) return "sharing its rows is faster";
    const auto [cpu, gpu] = survey_.problem.tasks[unit];
    return (gpu < cpu) == (chosen_.sides[unit] == Side::gpu) ? "faster here" : "the whole run is faster with it here";
  }

  std::vector<Decision> decisions() const {
    std::vector<Decision> decisions(network_.nodes.size());
    for (size_t unit = 0; unit < survey_.units.size(); ++unit) {
      for (const FusedGroup& group : survey_.units[unit].cpu) {
        for (const NodeIndex node : group.nodes) decisions[node].reason = reason_for(unit);
      }
      const TaskCosts& task = survey_.problem.tasks[unit];
      if (task.cpu != kImpossible) decisions[survey_.units[unit].cpu[0].nodes[0]].costs = task;
    }
    return decisions;
  }

  const TuningRound& tuning_;
  const Network& network_;
  CostProfile survey_;
  std::shared_ptr<const Plan> cpu_plan_;
  std::optional<Trial> trial_;
  Assignment chosen_;
  PlanTimes times_;
};

}  // namespace

Status check_room_for_trial(const Plan& cpu_plan) {
  const int64_t missing = sampling_bytes(*cpu_plan.network) - room_for_trial(cpu_plan);
  if (missing <= 0) return {};
  return failure(StatusCode::unavailable, "the GPU is not tried, because that would take the model ", missing,
                 " bytes past its limit memory_bytes");
}

Result<Tuned> tune(const TuningRound& tuning, CostFile& costs, const std::shared_ptr<const Plan>& cpu_plan,
                   bool for_streams) {
  TANDEM_ASSIGN(CostProfile surveyed, survey(tuning, costs));
  return PlanSearch(tuning, std::move(surveyed), cpu_plan).run(costs, for_streams);
}

Result<std::unique_ptr<Executor>> check_plan(ContextState& context, const std::shared_ptr<const Plan>& cpu_plan,
                                             std::shared_ptr<const Plan> plan) {
  Trial trial;
  TANDEM_TRY(trial.prepare(context, cpu_plan));
  return trial.check(context, std::move(plan));
}

}  // namespace tandem
