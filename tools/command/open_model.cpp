#include "core/errors.h"
#include "graph/model.h"
#include "runtime/boundary.h"
#include "tools/command/commands.h"
#include "tools/command/terminal.h"

namespace tandem::command {

Result<Model> open_model(const Arguments& arguments) {
  TANDEM_ASSIGN(const Context context, Context::create({.threads = arguments.threads}));
  TANDEM_ASSIGN(Model model, load_model(context, arguments.model, {arguments.backend}, {.batch = arguments.batch}));
  if (arguments.half_precision) print_message("note: no kernel lowers precision, so float32 operators stay in float32");

  const BackendKind wanted = arguments.backend == BackendKind::automatic ? BackendKind::cpu : arguments.backend;
  const Plan& plan = *Handles::state_of(model)->plan;
  for (const Group& group : plan.groups) {
    if (group.backend->kind() == wanted) continue;
    for (const NodeIndex node : group.nodes) {
      print_message(concat("note: ", describe(*plan.network, plan.network->nodes[node]), " has no ", name_of(wanted),
                           " kernel, and stays on the ", name_of(group.backend->kind()), " backend"));
    }
  }
  return model;
}

}  // namespace tandem::command
