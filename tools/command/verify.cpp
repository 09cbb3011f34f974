#include "core/errors.h"
#include "graph/model.h"
#include "runtime/boundary.h"
#include "tools/command/commands.h"
#include "tools/command/inputs.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

std::string kernels_of(std::span<const Group> groups) {
  std::string names;
  for (const Group& group : groups) names += concat(names.empty() ? "" : " + ", group.selection.kernel);
  return names;
}

/// Both backends are given what `trusted` computed, so an error shows at its own kernel and no later one.
Result<std::string> compare(const ModelState& model, std::span<const Tensor> sources, BackendKind trusted,
                            BackendKind tested) {
  ContextState& context = *Handles::state_of(model.context);
  const Network& network = *model.network;
  TANDEM_ASSIGN(std::vector<Unit> units, select_units(context, network, trusted, tested, {}));
  Sampler sampler(context, network, sources);
  NodeChain chain(context, network);
  size_t compared = 0;
  for (Unit& unit : units) {
    for (std::vector<Group>* groups : {&unit.cpu, &unit.gpu}) {
      for (Group& group : *groups) TANDEM_TRY(model.kernels->pack(network, chain, group));
    }
    TANDEM_ASSIGN(const std::string mismatch, sampler.compare(unit));
    if (!mismatch.empty()) {
      return failure(StatusCode::device_error, describe(network, network.nodes[unit.last_node()]), ": the ",
                     name_of(tested), " kernel ", kernels_of(unit.gpu), " differs from the ", name_of(trusted),
                     " kernel ", kernels_of(unit.cpu), ": ", mismatch);
    }
    for (const Group& group : unit.gpu) compared += group.backend->kind() == tested ? 1 : 0;
    unit = {};
  }
  return concat(compared, " ", name_of(tested), " kernels match the ", name_of(trusted), " backend");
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
  }
  if (arguments.backend == BackendKind::gpu || arguments.backend == BackendKind::automatic) {
    const Status gpu = Handles::state_of(state.context)->backend(BackendKind::gpu).status();
    if (gpu.ok() || arguments.backend == BackendKind::gpu) {
      TANDEM_ASSIGN(lines.emplace_back(), compare(state, sources, BackendKind::cpu, BackendKind::gpu));
    } else {
      print_message(concat("note: ", gpu.message()));
    }
  }
  for (const std::string& line : lines) print_line(line);
  return {};
}

}  // namespace tandem::command
