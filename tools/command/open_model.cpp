#include <cstdlib>

#include "api/handles.h"
#include "api/model.h"
#include "core/errors.h"
#include "runtime/os/files.h"
#include "tools/command/commands.h"
#include "tools/command/inputs.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

std::string cache_dir() {
  for (const auto& [variable, below] :
       {std::pair{"TANDEM_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/tandem"}, {"HOME", "/.cache/tandem"}}) {
    const char* const folder = std::getenv(variable);
    if (folder != nullptr && *folder != '\0') return concat(folder, below);
  }
  return {};
}

Result<Context> open_context(const Arguments& arguments) {
  ContextOptions options{.threads = arguments.threads, .cache_dir = cache_dir()};
  if (arguments.tuning.empty()) return Context::create(options);
  TANDEM_ASSIGN(options.tuning, read_file(arguments.tuning, TuningTable::kLargestFile));
  if (options.tuning.empty()) return invalid(arguments.tuning, " is empty");
  Result<Context> context = Context::create(options);
  if (!context.ok()) return within(context.status(), arguments.tuning);
  return context;
}

void note_fallbacks(const Arguments& arguments, const Plan& plan) {
  const BackendKind wanted = arguments.backend == BackendKind::automatic ? BackendKind::cpu : arguments.backend;
  for (const FusedGroup& group : plan.groups) {
    const BackendKind kind = group.backend->kind();
    if (kind == wanted || (kind != BackendKind::reference && !arguments.pins.empty())) continue;
    for (const NodeIndex node : group.nodes) {
      print_message(concat("note: ", describe(*plan.network, plan.network->nodes[node]), " has no ", name_of(wanted),
                           " kernel, and stays on the ", name_of(kind), " backend"));
    }
  }
}

}  // namespace

Scheduler& scheduler_of(const Model& model) { return *Handles::state_of(model)->scheduler; }

Result<Model> open_model(const Arguments& arguments, bool frozen) {
  TANDEM_ASSIGN(const Context context, open_context(arguments));
  TANDEM_ASSIGN(const std::vector<Shape> shapes, input_shapes(arguments));
  const ModelOptions options{.backend = arguments.backend,
                             .pins = arguments.pins,
                             .frozen = frozen,
                             .half_precision = arguments.half_precision,
                             .signature = arguments.signature,
                             .limits = arguments.limits,
                             .input_shapes = shapes};
  TANDEM_ASSIGN(Model model, load_model(context, arguments.model, options, {.batch = arguments.batch}));
  note_fallbacks(arguments, *scheduler_of(model).snapshot().plan);
  return model;
}

void print_notes(const Model& model) {
  const Scheduler::Snapshot snapshot = scheduler_of(model).snapshot();
  const Schedule& schedule = snapshot.schedule;
  for (const std::string& note : snapshot.notes) print_message(concat("note: ", note));
  if (!schedule.gpu_fault.ok())
    print_message(concat("note: the CPU stands in for the GPU: ", schedule.gpu_fault.message()));
}

}  // namespace tandem::command
