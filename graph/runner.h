#pragma once

#include <span>
#include <utility>
#include <vector>

#include "graph/model.h"

namespace tandem {

struct RunnerState {
  Model model;
  /// Null after a failure to make one.
  std::unique_ptr<Executor> executor;
  /// What the executor was made for.
  uint32_t generation = 0;
  Role role = Role::fastest;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// A run reads the first of each pair and writes the second. Swapping them commits it.
  std::vector<std::pair<Tensor, Tensor>> states;
  /// The memory of this run's sources, then of its sinks.
  std::vector<void*> ports;
  /// If set, gets the times of each run's steps.
  std::vector<StepTimes>* trace = nullptr;
};

/// Whether a run can take the caller's tensors.
Status check_run(const Model& model, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

/// Runs on tensors that check_run() accepted.
Status run_on(RunnerState& runner, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
              Role role = Role::fastest);

}  // namespace tandem
