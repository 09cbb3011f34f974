#pragma once

// Which plan a model's runners follow. Loading makes a first plan, which for `automatic` is on the CPU. A trial
// (cost_profile.h, plan_search.h) may later replace it. A failure of the GPU, or of a spot check, restores the CPU's.
// docs/internals/scheduling.md has the whole picture.

#include <array>
#include <atomic>
#include <condition_variable>
#include <optional>

#include "graph/scheduler/plan_search.h"
#include "graph/scheduler/spot_check.h"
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
/// asks for one, when the cache has a plan for the GPU, or when the model has been used enough. That thread also does
/// the spot checks. Thread-safe.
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
    /// How many have ended.
    int64_t spot_checks = 0;
  };

  Scheduler(ContextState& context, std::shared_ptr<const Network> network, KernelCache& kernels)
      : context_(context), network_(std::move(network)), kernels_(kernels), usage_(*network_) {}
  /// Makes the first plan. Call it once, before anything else.
  Status start(const ModelOptions& options);
  /// Whether the plan may still improve, or needs spot checks. If so, a thread must call serve().
  bool needs_thread() const;
  /// Runs each trial and spot check that comes due, and returns once no more can.
  void serve();
  /// Freezes the plan, and makes serve() return.
  void close();
  /// If not, serve() returns at once after close(). Otherwise it may first have to wait for a compiler or a kernel.
  bool is_busy() const;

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
  /// Offers a successful run with the GPU for a spot check, while the host may read its ports. It allocates nothing.
  void offer_run(const std::shared_ptr<const Plan>& plan, std::span<void* const> ports, Nanoseconds time);
  /// How long a run may be delayed to let a background measurement finish.
  Nanoseconds patience() const;

  /// Asks trials to also prepare the plans for a pipeline's two workers.
  void prepare_streams();
  /// Whether a worker on each processor could beat one on the fastest plan, given that at most `depth` frames are in
  /// flight and that they are delivered in order.
  bool streams_on_both(size_t depth) const;

  /// Starts the first trial if there has been none. Returns whether the plan is settled, at the latest after `longest`.
  bool settle(std::optional<std::chrono::milliseconds> longest = {});
  /// Ends the trials. Spot checks go on.
  void freeze();
  Snapshot snapshot() const;

 private:
  struct Slot {
    std::shared_ptr<const Plan> plan;
    /// The executor that checked the plan. It is warm, so the first runner to ask gets it.
    std::unique_ptr<Executor> spare;
    SeededSinks seeded_sinks;
  };

  static Slot slot_for(CheckedPlan checked);
  Result<std::shared_ptr<const Plan>> plan_on(BackendKind kind, std::span<const BackendKind> pins);
  Slot& slot(PlanKind kind) { return slots_[static_cast<size_t>(kind)]; }
  /// These three are called with the lock held. The last two release it while they work.
  bool has_work_ahead() const;
  void serve_trial(std::unique_lock<std::mutex>& lock);
  void serve_spot_check(std::unique_lock<std::mutex>& lock);
  Status check_pinned_plan();
  /// Makes the next process check and measure the GPU's kernels anew, once it has a reason for a trial.
  Status forget_stored_plan();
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
  /// Where the last trial's plans are stored: the cost file's identity, and SearchResult::keys.
  std::string stored_identity_;
  std::vector<uint64_t> stored_keys_;

  std::atomic<uint32_t> generation_ = 0;
  /// Whether there are to be no more trials, and whether no more spot checks either.
  std::atomic<bool> stop_ = false;
  std::atomic<bool> closed_ = false;
  SpotCheck spot_check_{context_, closed_};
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
  bool has_capture_ = false;
  bool is_busy_ = false;
};

}  // namespace tandem
