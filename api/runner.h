#pragma once

#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "api/model.h"

namespace tandem {

struct RunnerState {
  explicit RunnerState(Model to_run) : model(std::move(to_run)) {}

  Model model;
  /// Null until one is needed, and after a failure to make one.
  std::unique_ptr<Executor> executor;
  /// What the executor was made for.
  uint32_t generation = 0;
  PlanKind role = PlanKind::fastest;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// A run reads the first of each pair and writes the second. Swapping them commits it.
  std::vector<std::pair<Tensor, Tensor>> states;
  /// The memory of this run's sources, then of its sinks.
  std::vector<void*> ports;
  ImportedIo shared;
  /// If set, gets the times of each run's steps.
  std::vector<StepTimes>* trace = nullptr;
  std::atomic<bool> cancelled = false;
  /// Between start_run() and finish_run().
  bool is_queued = false;
  /// How many runs may pass before one is timed for the scheduler, and the time of that one so far.
  int untimed_runs = 0;
  Nanoseconds elapsed = 0;
};

/// The index of a model's input or output, as `role` says. A failure lists the names that there are.
Result<size_t> find_port(std::string_view role, std::span<const Port> ports, std::string_view name);

/// A runner that has no executor yet.
Result<std::unique_ptr<RunnerState>> make_runner(const Model& model);

/// Gives the runner an executor for the role's present plan.
Status follow_plan(RunnerState& runner, PlanKind role);

/// Whether a run can take the caller's tensors.
Status check_run(const Model& model, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// Runs on tensors that check_run() accepted. With RunPhase::queue it may leave the runner `is_queued`, and then the
/// run ends with finish_run() on the same outputs. Neither throws.
Status start_run(RunnerState& runner, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                 PlanKind role = PlanKind::fastest, RunPhase stage = RunPhase::whole);
Status finish_run(RunnerState& runner, std::span<const Tensor> outputs);

}  // namespace tandem
