#pragma once

// Which plan a model's runners follow. Loading makes a first plan, which for `automatic` is on the CPU. A trial
// (cost_profile.h, plan_search.h) may later replace it, and a failure of the GPU restores the CPU's.
// docs/internals/scheduling.md has the whole picture.

#include <array>
#include <atomic>
#include <condition_variable>
#include <optional>

#include "graph/scheduler/plan_search.h"
#include "graph/scheduler/trial_policy.h"
#include "runtime/os/fork.h"
#include "tandem/model.h"

namespace tandem {

/// Which of a model's plans a runner follows.
enum class PlanKind : uint8_t {
  fastest,  ///< For one run at a time.
  cpu,      ///< For a pipeline's two workers, while it uses both processors.
  gpu,
};

/// Holds a model's plans. For `automatic` it improves them in trials, which run on a background thread when the caller
/// asks for one, when the cache has a plan for the GPU, or when the model has been used enough. Thread-safe.
class Scheduler {
 public:
  struct Progress {
    std::string_view stage;
    size_t done = 0;
    size_t steps = 0;
  };
  struct Snapshot {
    Schedule schedule;
    /// Warnings about what Tandem had to do without, such as a driver or a damaged cache.
    std::vector<std::string> notes;
    std::shared_ptr<const Plan> plan;
    /// Empty, and zero, unless the plan was chosen by measuring.
    std::vector<Decision> decisions;
    PlanTimes times;
    Progress progress;
  };

  Scheduler(ContextState& context, std::shared_ptr<const Network> network, KernelCache& kernels)
      : context_(context), network_(std::move(network)), kernels_(kernels), usage_(*network_) {}
  /// Makes the first plan. Call it once, before anything else.
  Status start(const ModelOptions& options);
  /// Whether the plan may still improve. If so, a thread must call serve().
  bool needs_thread() const { return !stop_; }
  /// Runs each trial that comes due, and returns once the plan is frozen.
  void serve();
  /// If not, serve() returns at once when the plan is frozen. During a trial it may first have to wait for a compiler.
  bool is_in_trial() const;

  /// A counter that changes whenever a plan or streams_on_both() does. Runners compare it before each run.
  uint32_t generation() const { return generation_; }
  bool is_automatic() const { return cpu_plan_ != nullptr; }
  /// Replaces `executor` with one for the present plan of that kind, unless it already follows it. If the GPU fails
  /// meanwhile, `automatic` gives one for the CPU's plan.
  Status update(PlanKind kind, std::unique_ptr<Executor>& executor);
  /// Records a failure of the GPU. `automatic` then moves to the CPU for good.
  void report_fault(const Status& fault);
  /// Reports a run's time. `alone` is false for a pipeline's frame that shared the processors with another. Returns how
  /// many runs the caller may leave untimed before it reports again. It allocates nothing.
  int report_run(Nanoseconds time, bool alone);
  /// How long a run may be delayed to let a background measurement finish.
  Nanoseconds patience() const;

  /// Asks trials to also prepare the plans for a pipeline's two workers.
  void prepare_streams();
  /// Whether a worker on each processor could beat one on the fastest plan, given that at most `depth` frames are in
  /// flight and that they are delivered in order.
  bool streams_on_both(size_t depth) const;

  /// Starts the first trial if there has been none. Returns whether the plan is settled, at the latest after `longest`.
  bool settle(std::optional<std::chrono::milliseconds> longest = {});
  void freeze();
  Snapshot snapshot() const;

 private:
  struct Slot {
    std::shared_ptr<const Plan> plan;
    /// The executor that checked the plan. It is warm, so the first runner to ask gets it.
    std::unique_ptr<Executor> spare;
  };

  Result<std::shared_ptr<const Plan>> plan_on(BackendKind kind, std::span<const BackendKind> pins);
  Slot& slot(PlanKind kind) { return slots_[static_cast<size_t>(kind)]; }
  /// Posts to the log without delivering, so that the app's callback never runs under the CrashWatch.
  Status run_trial(bool measure_again, bool for_streams);
  void request_trial();
  void notify();
  void adopt(SearchResult result);
  void add_note(const Status& status);
  void log_plan(const Plan& plan, std::string_view reason);

  ContextState& context_;
  const std::shared_ptr<const Network> network_;
  KernelCache& kernels_;
  std::vector<BackendKind> pins_;
  /// For `automatic`: what runs when the GPU cannot, whatever is pinned.
  std::shared_ptr<const Plan> cpu_plan_;
  std::optional<GpuPlanHint> hint_;
  UsageMeter usage_;

  std::atomic<uint32_t> generation_ = 0;
  std::atomic<bool> stop_ = false;
  /// Whether the first trial has been requested, and whether it may begin.
  std::atomic<bool> requested_ = false;
  std::atomic<bool> may_begin_ = false;
  std::atomic<Nanoseconds> last_run_ = 0;
  /// The chosen plan's measured time, against which runs are judged slow. Zero while there is none.
  std::atomic<Nanoseconds> predicted_ = 0;
  std::atomic<int64_t> slow_runs_ = 0;
  std::atomic<int64_t> slow_runs_allowed_ = 32;

  /// Guards the rest.
  mutable ForkSafeMutex mutex_;
  ProcessBound<std::condition_variable> changed_;
  std::array<Slot, 3> slots_;
  Snapshot state_;
  bool wanted_ = false;
  bool stale_ = false;
  bool for_streams_ = false;
  bool in_trial_ = false;
};

}  // namespace tandem
