#include <algorithm>
#include <cmath>

#include "api/handles.h"
#include "api/model.h"
#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/ir/queries.h"
#include "tools/command/commands.h"
#include "tools/command/inputs.h"
#include "tools/command/terminal.h"
#include "tools/command/values.h"

namespace tandem::command {
namespace {

/// How far half precision may move an output: this share of its root mean square, or of its elements if they are
/// indices.
constexpr double kOutputTolerance = 0.05;
/// One element may move further, as at the edge of a mask: by this share of the largest.
constexpr double kElementTolerance = 0.25;
/// Values below the least normal float16, such as the score of what is absent, count as that large.
constexpr double kLeastOutputScale = 0x1p-14;

std::string kernels_of(std::span<const FusedGroup> groups) {
  std::string names;
  for (const FusedGroup& group : groups) names += concat(names.empty() ? "" : " + ", group.selection.kernel);
  return names;
}

/// Both backends are given what `trusted` computed, so an error shows at its own kernel and no later one.
Result<std::string> compare(const ModelState& model, std::span<const Tensor> sources, BackendKind trusted,
                            BackendKind tested) {
  ContextState& context = *Handles::state_of(model.context);
  const Network& network = *model.network;
  TANDEM_ASSIGN(std::vector<Segment> units, select_segments(context, network, trusted, tested, {}));
  Sampler sampler(context, network, sources);
  NodeChain chain(context, network);
  size_t compared = 0;
  for (Segment& unit : units) {
    for (std::vector<FusedGroup>* groups : {&unit.cpu, &unit.gpu}) {
      for (FusedGroup& group : *groups) TANDEM_TRY(model.family->kernels().pack(network, chain, group));
    }
    TANDEM_ASSIGN(const std::string mismatch, sampler.compare(unit));
    if (!mismatch.empty()) {
      return failure(StatusCode::device_error, describe(network, network.nodes[unit.last_node()]), ": the ",
                     name_of(tested), " kernel ", kernels_of(unit.gpu), " differs from the ", name_of(trusted),
                     " kernel ", kernels_of(unit.cpu), ": ", mismatch);
    }
    for (const FusedGroup& group : unit.gpu) compared += group.backend->kind() == tested ? 1 : 0;
    unit = {};
  }
  return concat(compared, " ", name_of(tested), " kernels match the ", name_of(trusted), " backend");
}

/// Empty if they are close enough; otherwise says where not.
std::string output_difference(const Tensor& expected, const Tensor& actual) {
  const TensorInfo& info = expected.info();
  const auto elements = static_cast<size_t>(info.shape.elements());
  double largest = 0, squares = 0, worst_error = 0, squared_errors = 0;
  size_t worst = 0, unequal = 0;
  for (size_t i = 0; i < elements; ++i) {
    const double wanted = real_at(expected, i), got = real_at(actual, i);
    const double magnitude = std::isfinite(wanted) ? std::max(std::abs(wanted), kLeastOutputScale) : 0;
    largest = std::max(largest, magnitude);
    squares += magnitude * magnitude;
    if (wanted == got || (std::isnan(wanted) && std::isnan(got))) continue;
    const double error = std::isnan(wanted - got) ? HUGE_VAL : std::abs(wanted - got);
    ++unequal;
    squared_errors += error * error;
    if (error > worst_error) worst = i;
    worst_error = std::max(worst_error, error);
  }
  const bool is_close = is_float(info.type) || is_quantized(info)
                            ? worst_error <= kElementTolerance * largest &&
                                  std::sqrt(squared_errors) <= kOutputTolerance * std::sqrt(squares)
                            : static_cast<double>(unequal) <= kOutputTolerance * static_cast<double>(elements);
  return is_close ? "" : concat("element ", worst, " is ", real_at(actual, worst), ", not ", real_at(expected, worst));
}

/// Runs the model afresh with other options, on the leading `sources`.
Result<std::vector<Tensor>> outputs_on(const ModelState& state, std::span<const Tensor> sources, BackendKind backend,
                                       bool half_precision) {
  ModelOptions options = state.options;
  options.backend = backend;
  options.half_precision = half_precision;
  TANDEM_ASSIGN(const Model model, make_model(state.context, state.source, options));
  TANDEM_ASSIGN(Runner runner, Runner::create(model));
  std::vector<Tensor> outputs;
  for (const Port& port : model.outputs()) {
    TANDEM_ASSIGN(outputs.emplace_back(), Tensor::allocate(port.info));
  }
  TANDEM_TRY(runner.run(sources.first(model.inputs().size()), outputs));
  TANDEM_ASSIGN(const Schedule schedule, model.schedule());
  TANDEM_TRY(schedule.gpu_fault);
  return outputs;
}

/// Every float16 kernel can be right while the model is wrong, as when a value overflows on all backends alike.
Result<std::string> compare_outputs(const ModelState& model, std::span<const Tensor> sources, BackendKind tested) {
  TANDEM_ASSIGN(const std::vector<Tensor> expected, outputs_on(model, sources, BackendKind::cpu, false));
  TANDEM_ASSIGN(const std::vector<Tensor> actual, outputs_on(model, sources, tested, true));
  for (size_t i = 0; i < expected.size(); ++i) {
    const std::string mismatch = output_difference(expected[i], actual[i]);
    if (mismatch.empty()) continue;
    return invalid(describe_tensor("output", i, model.outputs[i].name), " in half precision on the ", name_of(tested),
                   " backend is not the float32 model's: ", mismatch, "; run this model with --precision f32");
  }
  return concat(expected.size(), " outputs of the ", name_of(tested), " backend match the float32 model's");
}

}  // namespace

Status verify(const Arguments& arguments) {
  Arguments on_cpu = arguments;
  on_cpu.backend = BackendKind::cpu;
  TANDEM_ASSIGN(const Model model, open_model(on_cpu));
  const ModelState& state = *Handles::state_of(model);
  TANDEM_ASSIGN(const std::vector<Tensor> sources, seeded_tensors(*state.network, sources_of(*state.network)));
  if (!arguments.inputs.empty()) TANDEM_TRY(read_inputs(arguments, model.inputs(), sources));

  std::vector<std::string> lines;
  if (arguments.backend != BackendKind::gpu) {
    TANDEM_ASSIGN(lines.emplace_back(), compare(state, sources, BackendKind::reference, BackendKind::cpu));
    if (arguments.half_precision) {
      const BackendKind host = arguments.backend == BackendKind::automatic ? BackendKind::cpu : arguments.backend;
      TANDEM_ASSIGN(lines.emplace_back(), compare_outputs(state, sources, host));
    }
  }
  if (arguments.backend == BackendKind::gpu || arguments.backend == BackendKind::automatic) {
    const Status gpu = Handles::state_of(state.context)->backend(BackendKind::gpu).status();
    if (gpu.ok() || arguments.backend == BackendKind::gpu) {
      TANDEM_ASSIGN(lines.emplace_back(), compare(state, sources, BackendKind::cpu, BackendKind::gpu));
      if (arguments.half_precision) {
        TANDEM_ASSIGN(lines.emplace_back(), compare_outputs(state, sources, BackendKind::gpu));
      }
    } else {
      print_message(concat("note: ", gpu.message()));
    }
  }
  for (const std::string& line : lines) print_line(line);
  return {};
}

}  // namespace tandem::command
