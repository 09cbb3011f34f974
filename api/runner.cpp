#include "api/runner.h"

#include <algorithm>

#include "api/handles.h"
#include "core/errors.h"
#include "core/tensor.h"
#include "runtime/boundary.h"

namespace tandem {

namespace {

Result<std::vector<Tensor>> allocate_tensors(std::span<const Port> ports) {
  std::vector<Tensor> tensors(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    TANDEM_ASSIGN(tensors[i], Tensor::allocate(ports[i].info));
  }
  return tensors;
}

/// Real zeros, which a quantized tensor stores as its zero point.
void fill_with_zeros(const Tensor& tensor) {
  const TensorInfo& info = tensor.info();
  const int32_t zero = info.quantization.zero_point();
  if (info.type == DataType::i16) {
    std::fill_n(tensor.data<int16_t>(), info.shape.elements(), static_cast<int16_t>(zero));
  } else if (info.type == DataType::i32) {
    std::fill_n(tensor.data<int32_t>(), info.shape.elements(), zero);
  } else {
    std::fill_n(tensor.data<uint8_t>(), info.bytes(), static_cast<uint8_t>(zero));
  }
}

Result<Tensor> tensor_at(std::string_view role, std::span<const Tensor> tensors, size_t index) {
  return without_exceptions([&]() -> Result<Tensor> {
    if (index < tensors.size()) return tensors[index];
    return invalid("there is no ", role, " ", index, ": the model has ", tensors.size());
  });
}

Result<Tensor> tensor_named(std::string_view role, std::span<const Tensor> tensors, std::span<const Port> ports,
                            std::string_view name) {
  return without_exceptions([&]() -> Result<Tensor> {
    TANDEM_ASSIGN(const size_t index, find_port(role, ports, name));
    return tensors[index];
  });
}

Status check_tensors(std::string_view role, std::span<const Tensor> tensors, std::span<const Port> ports) {
  if (tensors.size() != ports.size())
    return invalid("the model has ", ports.size(), " ", role, "s, not ", tensors.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const Status status = check_tensor(tensors[i], ports[i].info);
    if (!status.ok()) return within(status, describe_tensor(role, i, ports[i].name));
  }
  return {};
}

/// Strided tensors are read before the run or written after it, so only dense ones can be in each other's way.
Status check_disjoint(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto collides = [&](const Tensor& other) { return may_overlap(outputs[i], other) && other.is_dense(); };
    if (outputs[i].is_dense() &&
        (std::ranges::any_of(inputs, collides) || std::ranges::any_of(outputs.first(i), collides))) {
      return invalid("output ", i, " overlaps another of the run's tensors");
    }
  }
  return {};
}

Scheduler& scheduler_of(const RunnerState& runner) { return *Handles::state_of(runner.model)->scheduler; }

Status execute(RunnerState& runner, PlanKind role, RunPhase stage) {
  if (stage != RunPhase::collect) TANDEM_TRY(follow_plan(runner, role));
  RunOptions options{.phase = stage, .cancelled = &runner.cancelled, .imported = &runner.shared};
  if (runner.trace != nullptr) {
    runner.trace->resize(runner.executor->plan()->steps.size());
    options.times = *runner.trace;
  }
  TANDEM_TRY(runner.executor->run(runner.ports, options));
  runner.is_queued = stage == RunPhase::queue && runner.executor->has_two_phases();
  if (runner.is_queued || Handles::state_of(runner.model)->has_seeded_inputs) return {};
  return runner.executor->check_indices();
}

/// Inputs and state are still intact when the GPU fails, so the CPU can start over.
Status execute_or_fall_back(RunnerState& runner, PlanKind role, RunPhase stage) {
  Status status = execute(runner, role, stage);
  const bool is_callers = status.code() == StatusCode::invalid_argument || status.code() == StatusCode::cancelled;
  if (status.ok() || is_callers || !runner.executor || !runner.executor->plan()->uses_device()) return status;
  Scheduler& scheduler = scheduler_of(runner);
  scheduler.report_fault(status);
  return scheduler.is_automatic() ? execute(runner, role, RunPhase::whole) : status;
}

Status execute_in_turn(RunnerState& runner, PlanKind role, RunPhase stage) {
  Scheduler& scheduler = scheduler_of(runner);
  const MeasurementGate::Run turn(Handles::state_of(Handles::state_of(runner.model)->context)->measurement_gate(),
                                  scheduler.patience());
  const bool is_timed = scheduler.is_automatic() && runner.untimed_runs == 0;
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  TANDEM_TRY(execute_or_fall_back(runner, role, stage));
  if (is_timed) runner.elapsed = (stage == RunPhase::collect ? runner.elapsed : 0) + time_since(start);
  if (runner.is_queued || !scheduler.is_automatic()) return {};
  runner.untimed_runs =
      is_timed ? scheduler.report_run(runner.elapsed, role == PlanKind::fastest) : runner.untimed_runs - 1;
  return {};
}

ImportedRegions& regions_of(const RunnerState& runner) {
  return Handles::state_of(Handles::state_of(runner.model)->context)->imported_regions();
}

/// Executes a stage, and commits the run if that ends it.
Status advance(RunnerState& runner, std::span<const Tensor> outputs, PlanKind role, RunPhase stage) {
  runner.is_queued = false;
  Status status = without_exceptions([&] { return execute_in_turn(runner, role, stage); });
  if (runner.is_queued) return status;
  for (size_t i = 0; status.ok() && i < outputs.size(); ++i) {
    if (!outputs[i].is_dense()) copy_from_dense(runner.outputs[i].data(), outputs[i]);
  }
  if (regions_of(runner).are_used()) {
    Status ended = without_exceptions([&] { return runner.shared.end_run(); });
    if (status.ok()) status = std::move(ended);
  }
  if (!status.ok()) return status;
  for (auto& [current, next] : runner.states) std::swap(current, next);
  return {};
}

}  // namespace

Result<size_t> find_port(std::string_view role, std::span<const Port> ports, std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<size_t>(found - ports.begin());
  std::string names;
  for (const Port& port : ports) names += concat(names.empty() ? "\"" : ", \"", port.name, "\"");
  return invalid("there is no ", role, " \"", name, "\": the model has ", names.empty() ? "none" : names);
}

Result<std::unique_ptr<RunnerState>> make_runner(const Model& model) {
  const ModelState& state = *Handles::state_of(model);
  auto runner = std::make_unique<RunnerState>(model);
  TANDEM_ASSIGN(runner->inputs, allocate_tensors(state.inputs));
  TANDEM_ASSIGN(runner->outputs, allocate_tensors(state.outputs));
  const Network& network = *state.network;
  for (const State& recurrent : network.states) {
    auto& [current, next] = runner->states.emplace_back();
    TANDEM_ASSIGN(current, Tensor::allocate(network.tensors[recurrent.current].info));
    TANDEM_ASSIGN(next, Tensor::allocate(current.info()));
    fill_with_zeros(current);
  }
  runner->ports.resize(state.inputs.size() + state.outputs.size() + 2 * network.states.size());
  return runner;
}

Status follow_plan(RunnerState& runner, PlanKind role) {
  const uint32_t generation = scheduler_of(runner).generation();
  if (runner.executor && generation == runner.generation && role == runner.role) return {};
  TANDEM_TRY(scheduler_of(runner).update(role, runner.executor));
  runner.generation = generation;
  runner.role = role;
  return {};
}

Status check_run(const Model& model, std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  TANDEM_TRY(check_tensors("input", inputs, model.inputs()));
  TANDEM_TRY(check_tensors("output", outputs, model.outputs()));
  return check_disjoint(inputs, outputs);
}

Status start_run(RunnerState& runner, std::span<const Tensor> inputs, std::span<const Tensor> outputs, PlanKind role,
                 RunPhase stage) {
  runner.cancelled.store(false, std::memory_order_relaxed);
  if (const ImportedRegions& regions = regions_of(runner); regions.are_used()) {
    const size_t first_output = inputs.size() + runner.states.size();
    TANDEM_TRY(without_exceptions([&] { return runner.shared.begin_run(regions, inputs, outputs, first_output); }));
  }
  auto port = runner.ports.begin();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].is_dense()) copy_to_dense(inputs[i], runner.inputs[i].data());
    *port++ = (inputs[i].is_dense() ? inputs[i] : runner.inputs[i]).data();
  }
  for (const auto& [current, next] : runner.states) *port++ = current.data();
  for (size_t i = 0; i < outputs.size(); ++i) *port++ = (outputs[i].is_dense() ? outputs[i] : runner.outputs[i]).data();
  for (const auto& [current, next] : runner.states) *port++ = next.data();
  return advance(runner, outputs, role, stage);
}

Status finish_run(RunnerState& runner, std::span<const Tensor> outputs) {
  return advance(runner, outputs, runner.role, RunPhase::collect);
}

Runner::Runner() = default;
Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

Result<Runner> Runner::create(const Model& model) {
  return without_exceptions([&]() -> Result<Runner> {
    TANDEM_ASSIGN(std::unique_ptr<RunnerState> runner, make_runner(model));
    TANDEM_TRY(follow_plan(*runner, PlanKind::fastest));
    return Handles::make<Runner>(std::move(runner));
  });
}

Result<Tensor> Runner::input(size_t index) const { return tensor_at("input", state_->inputs, index); }
Result<Tensor> Runner::output(size_t index) const { return tensor_at("output", state_->outputs, index); }

Result<Tensor> Runner::input(std::string_view name) const {
  return tensor_named("input", state_->inputs, state_->model.inputs(), name);
}

Result<Tensor> Runner::output(std::string_view name) const {
  return tensor_named("output", state_->outputs, state_->model.outputs(), name);
}

void Runner::reset() {
  for (const auto& [current, next] : state_->states) fill_with_zeros(current);
}

void Runner::cancel() const { state_->cancelled.store(true, std::memory_order_relaxed); }

Status Runner::run() { return start_run(*state_, state_->inputs, state_->outputs); }

Status Runner::run(List<Tensor> inputs, List<Tensor> outputs) {
  return without_exceptions([&] {
    TANDEM_TRY(check_run(state_->model, inputs, outputs));
    return start_run(*state_, inputs, outputs);
  });
}

}  // namespace tandem
