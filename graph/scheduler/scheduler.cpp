#include "graph/scheduler/scheduler.h"

#include <algorithm>

#include "core/errors.h"
#include "graph/lowering/pins.h"
#include "graph/lowering/precision.h"
#include "graph/scheduler/crash_watch.h"
#include "runtime/boundary.h"
#include "runtime/os/background_thread.h"

namespace tandem {
namespace {

/// A trial that is due at load gives way to the first run, but does not wait longer for it.
constexpr std::chrono::seconds kHeadStart(1);
constexpr Nanoseconds kMillisecond = 1'000'000;
/// Reading the clock shows in a run of a few microseconds, so while all is well most runs are not timed.
constexpr int kUntimedRuns = 7;
constexpr const char* kFault = "GPU fault: ";

}  // namespace

Result<std::shared_ptr<const Plan>> Scheduler::plan_on(BackendKind kind, std::span<const BackendKind> pins) {
  TANDEM_ASSIGN(const Placement placement, place_all(context_, *network_, kind, pins));
  TANDEM_ASSIGN(Lowering lowered, lower(context_, network_, placement, &kernels_));
  return make_plan(context_, lowered.network, std::move(lowered.groups));
}

Scheduler::Slot Scheduler::slot_for(CheckedPlan checked) {
  if (!checked.executor) return {};
  return {checked.executor->plan(), std::move(checked.executor), std::move(checked.seeded_sinks)};
}

Status Scheduler::check_pinned_plan() {
  Slot& first = slot(PlanKind::fastest);
  Result<CheckedPlan> checked = check_plan(context_, cpu_plan_, first.plan);
  if (!checked.ok()) return within(checked.status(), "the pins cannot be met");
  // A spot check needs no more than a trial does.
  if (check_room_for_trial(*cpu_plan_).ok()) {
    TANDEM_TRY(spot_check_.start(cpu_plan_, checked->cpu_time));
  } else {
    add_note(failure(StatusCode::unavailable,
                     "the GPU gets no spot checks, because they would take the model past its limit memory_bytes"));
  }
  first = slot_for(*std::move(checked));
  return {};
}

Status Scheduler::start(const ModelOptions& options) {
  TANDEM_ASSIGN(pins_, resolve_pins(*network_, options.pins));
  Slot& first = slot(PlanKind::fastest);
  TANDEM_ASSIGN(first.plan, plan_on(options.backend, pins_));
  const bool automatic = options.backend == BackendKind::automatic;
  if (automatic) cpu_plan_ = first.plan;
  if (automatic && first.plan->uses_device()) {
    TANDEM_ASSIGN(cpu_plan_, plan_on(BackendKind::cpu, {}));
    TANDEM_TRY(check_pinned_plan());
  }
  slot(PlanKind::cpu) = {first.plan, nullptr, first.seeded_sinks};
  log_plan(*first.plan, "first");
  context_.log().deliver();
  stop_ = !automatic || (options.frozen && !options.wait_until_settled);
  if (stop_) return {};
  hint_.emplace(context_.cache_dir(), *network_, pins_);
  if (options.tuning_seconds > 0 || hint_->exists()) request_trial();
  return {};
}

bool Scheduler::has_work_ahead() const {
  const auto uses_gpu = [](const Slot& each) { return each.plan && each.plan->uses_device(); };
  return !closed_ && is_automatic() && (!stop_ || std::ranges::any_of(slots_, uses_gpu));
}

bool Scheduler::needs_thread() const {
  const std::lock_guard lock(mutex_);
  return has_work_ahead();
}

void Scheduler::serve() {
  std::unique_lock<std::mutex> lock(mutex_);
  while (true) {
    changed_->wait(lock, [this] { return (wanted_ && !stop_) || has_capture_ || !has_work_ahead(); });
    if (!has_work_ahead()) return;
    std::exchange(has_capture_, false) ? serve_spot_check(lock) : serve_trial(lock);
  }
}

void Scheduler::serve_trial(std::unique_lock<std::mutex>& lock) {
  changed_->wait_for(lock, kHeadStart, [this] { return may_begin_ || stop_; });
  if (stop_) return;
  const bool measure_again = std::exchange(stale_, false);
  const bool for_streams = for_streams_;
  wanted_ = false;
  may_begin_ = is_busy_ = true;
  lock.unlock();
  // Whatever went wrong would go wrong again, so the present plan is final.
  if (const Status status = without_exceptions([&] { return run_trial(measure_again, for_streams); }); !status.ok()) {
    const bool is_fault = status.code() != StatusCode::unavailable && status.code() != StatusCode::invalid_argument;
    static_cast<void>(without_exceptions([&] {
      if (!stop_) is_fault ? report_fault(status) : add_note(status);
      return Status();
    }));
    stop_ = true;
  }
  context_.log().deliver();
  lock.lock();
  is_busy_ = false;
  generation_ += stop_ ? 1 : 0;
  state_.schedule.settled = stop_ || !wanted_;
  notify();
}

void Scheduler::serve_spot_check(std::unique_lock<std::mutex>& lock) {
  SeededSinks seeded_sinks;
  for (const Slot& each : slots_) {
    if (each.plan == spot_check_.plan()) seeded_sinks = each.seeded_sinks;
  }
  is_busy_ = true;
  lock.unlock();
  if (const Status fault = spot_check_.check(seeded_sinks.get()); !fault.ok()) {
    static_cast<void>(without_exceptions([this] { return forget_stored_plan(); }));
    static_cast<void>(without_exceptions([&] {
      report_fault(fault);
      return Status();
    }));
  }
  lock.lock();
  is_busy_ = false;
  ++state_.spot_checks;
}

Status Scheduler::forget_stored_plan() {
  if (hint_) hint_->set(false);
  CostFile costs(context_.cache_dir(), stored_identity_);
  for (const uint64_t key : stored_keys_) costs.erase(key);
  add_note(costs.save());
  return {};
}

void Scheduler::close() {
  closed_ = true;
  freeze();
}

bool Scheduler::is_busy() const {
  const std::lock_guard lock(mutex_);
  return is_busy_;
}

Status Scheduler::run_trial(bool measure_again, bool for_streams) {
  const auto progress = [this](std::string_view stage, size_t done, size_t steps) {
    const std::lock_guard lock(mutex_);
    state_.progress = {stage, done, steps};
  };
  TANDEM_TRY(check_room_for_trial(*cpu_plan_));
  progress("loading the driver", 0, 1);
  const ExitGuard exit_guard;
  const CrashWatch crash_watch(context_.cache_dir());
  TANDEM_TRY(crash_watch.check_history());
  TANDEM_TRY(admit_driver(context_, BackendKind::automatic));

  const std::string identity = context_.identity();
  CostFile costs(context_.cache_dir(), identity);
  add_note(costs.load());
  const SearchContext search{context_, network_, kernels_, pins_, stop_, progress, measure_again};
  Result<SearchResult> result = search_plans(search, costs, cpu_plan_, for_streams);
  // Even an interrupted round leaves the next process less to do, unless the thread count changed under it.
  if (context_.identity() == identity) add_note(costs.save());
  TANDEM_TRY(result.status());
  crash_watch.forgive();
  const bool uses_gpu = result->chosen.uses_device() || result->gpu.uses_device();
  if (uses_gpu) TANDEM_TRY(spot_check_.start(cpu_plan_, result->chosen.cpu_time));
  hint_->set(uses_gpu);
  stored_identity_ = identity;
  stored_keys_ = std::move(result->keys);
  adopt(*std::move(result));
  return {};
}

void Scheduler::adopt(SearchResult result) {
  std::unique_lock lock(mutex_);
  if (stop_) return;
  const std::shared_ptr<const Plan> plan = result.chosen.executor->plan();
  // Runners that are on the CPU's plan already can stay on it.
  slot(PlanKind::fastest) = plan->uses_device() ? slot_for(std::move(result.chosen)) : Slot{slot(PlanKind::cpu).plan};
  slot(PlanKind::gpu) = slot_for(std::move(result.gpu));
  state_.decisions = std::move(result.decisions);
  state_.times = result.times;
  if (!result.fault.ok()) state_.schedule.gpu_fault = result.fault;
  slow_runs_ = 0;
  predicted_ = result.times.chosen;
  ++generation_;
  lock.unlock();
  if (!result.fault.ok()) context_.log().post(LogLevel::error, {kFault, result.fault.message()});
  log_plan(*plan, "measured");
}

void Scheduler::add_note(const Status& status) {
  std::unique_lock lock(mutex_);
  if (status.ok() || std::ranges::count(state_.notes, status.message()) != 0) return;
  state_.notes.push_back(status.message());
  lock.unlock();
  context_.log().post(LogLevel::warning, {status.message()});
}

void Scheduler::log_plan(const Plan& plan, std::string_view reason) {
  const auto on_host = std::ranges::count_if(plan.groups, &FusedGroup::on_host);
  context_.log().post(LogLevel::info, {"the ", reason, " plan's kernels: ", on_host, " on the CPU and ",
                                       std::ssize(plan.groups) - on_host, " on the GPU"});
}

Status Scheduler::update(PlanKind kind, std::unique_ptr<Executor>& executor) {
  std::unique_lock lock(mutex_);
  Slot& current = slot(kind).plan ? slot(kind) : slot(PlanKind::fastest);
  const std::shared_ptr<const Plan> plan = current.plan;
  if (executor && executor->plan() == plan) return {};
  std::unique_ptr<Executor> spare = std::move(current.spare);
  lock.unlock();

  executor.reset();
  Result<std::unique_ptr<Executor>> created = spare ? std::move(spare) : Executor::create(context_, plan);
  context_.log().deliver();
  if (!created.ok() && is_automatic() && plan->uses_device()) {
    report_fault(created.status());
    created = Executor::create(context_, cpu_plan_);
  }
  TANDEM_ASSIGN(executor, std::move(created));
  return {};
}

void Scheduler::report_fault(const Status& fault) {
  // Spares are destroyed after the lock is released, since that calls the driver.
  std::array<Slot, 3> slots{Slot{cpu_plan_}, Slot{cpu_plan_}};
  std::unique_lock lock(mutex_);
  state_.schedule.gpu_fault = fault;
  if (is_automatic()) {
    slots_.swap(slots);
    state_.decisions.clear();
    state_.times = {};
    state_.schedule.settled = true;
    stop_ = true;
    ++generation_;
    notify();
  }
  lock.unlock();
  context_.log().post(LogLevel::error, {kFault, fault.message()});
  if (is_automatic()) log_plan(*cpu_plan_, "fallback");
  context_.log().deliver();
}

void Scheduler::notify() {
  if (!changed_.is_inherited()) changed_->notify_all();
}

void Scheduler::request_trial() {
  const std::lock_guard lock(mutex_);
  if (!requested_.exchange(true) && !stop_) {
    wanted_ = true;
    state_.schedule.settled = false;
  }
  notify();
}

int Scheduler::report_run(Nanoseconds time, bool alone) {
  last_run_ = time;
  if (!may_begin_ && !stop_) {
    if (!requested_ && !usage_.add_run(time)) return usage_.is_too_fast_for_gpu() ? kUntimedRuns : 0;
    may_begin_ = true;
    request_trial();
  }
  const Nanoseconds predicted = predicted_;
  if (!alone || predicted == 0) return stop_ ? kUntimedRuns : 0;
  if (time < 2 * predicted + kMillisecond / 4) {
    slow_runs_ = 0;
    return kUntimedRuns;
  }
  if (++slow_runs_ >= slow_runs_allowed_ && predicted_.exchange(0) != 0) {
    // Runs may be slow for a reason that measuring cannot see, so it becomes rarer each time.
    slow_runs_allowed_ = 4 * slow_runs_allowed_;
    const std::lock_guard lock(mutex_);
    wanted_ = stale_ = true;
    state_.schedule.settled = stop_;
    notify();
  }
  return 0;
}

void Scheduler::offer_run(const std::shared_ptr<const Plan>& plan, std::span<void* const> ports, Nanoseconds time) {
  if (!spot_check_.offer(plan, ports, time)) return;
  const std::lock_guard lock(mutex_);
  has_capture_ = true;
  notify();
}

Nanoseconds Scheduler::patience() const { return last_run_ == 0 ? 0 : 2 * last_run_ + 3 * kMillisecond; }

void Scheduler::prepare_streams() {
  const std::lock_guard lock(mutex_);
  if (stop_ || std::exchange(for_streams_, true) || !requested_) return;
  wanted_ = true;
  state_.schedule.settled = false;
  notify();
}

bool Scheduler::streams_on_both(size_t depth) const {
  const std::lock_guard lock(mutex_);
  const auto [chosen, cpu, gpu] = state_.times;
  const auto rate = [](Nanoseconds time) { return 1 / static_cast<double>(time + 1); };
  return !stop_ && slots_[static_cast<size_t>(PlanKind::gpu)].plan && rate(cpu) + rate(gpu) > rate(chosen) &&
         std::max(cpu, gpu) < static_cast<Nanoseconds>(depth) * std::min(cpu, gpu);
}

bool Scheduler::settle(std::optional<std::chrono::milliseconds> longest) {
  // A forked child has no thread to run a trial.
  if (changed_.is_inherited()) return true;
  may_begin_ = true;
  request_trial();
  std::unique_lock<std::mutex> lock(mutex_);
  const auto settled = [this] { return state_.schedule.settled; };
  if (longest) return changed_->wait_for(lock, *longest, settled);
  changed_->wait(lock, settled);
  return true;
}

void Scheduler::freeze() {
  const std::lock_guard lock(mutex_);
  stop_ = true;
  state_.schedule.settled = true;
  ++generation_;
  notify();
}

Scheduler::Snapshot Scheduler::snapshot() const {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot = state_;
  snapshot.plan = slots_[static_cast<size_t>(PlanKind::fastest)].plan;
  snapshot.schedule.settled |= changed_.is_inherited();
  snapshot.schedule.uses_gpu = snapshot.plan->uses_device();
  return snapshot;
}

}  // namespace tandem
