#include <algorithm>

#include "core/errors.h"
#include "graph/scheduler/scheduler.h"
#include "tools/command/commands.h"
#include "tools/command/terminal.h"

namespace tandem::command {

Status tune(const Arguments& arguments) {
  if (arguments.backend != BackendKind::automatic) return invalid("only --backend auto has anything to tune");
  TANDEM_ASSIGN(const Model model, open_model(arguments));
  Scheduler& scheduler = scheduler_of(model);
  std::string shown;
  for (std::chrono::milliseconds pause(1); !scheduler.settle(pause);
       pause = std::min(2 * pause, std::chrono::milliseconds(1000))) {
    const auto [stage, done, steps] = scheduler.snapshot().progress;
    std::string line = steps > 1 ? concat(stage, ": ", done + 1, " of ", steps) : concat(stage);
    if (line != shown) print_message(line);
    shown = std::move(line);
  }
  print_notes(model);

  const Scheduler::Snapshot settled = scheduler.snapshot();
  const std::vector<Group>& groups = settled.plan->groups;
  const auto on_cpu = std::ranges::count_if(groups, &Group::on_host);
  print_line(concat("plan: ", on_cpu, " kernels on the CPU and ", std::ssize(groups) - on_cpu, " on the GPU"));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, time] :
       {std::pair{"this plan", settled.times.chosen}, {"CPU", settled.times.cpu}, {"GPU", settled.times.gpu}}) {
    if (time > 0 && time != kImpossible) rows.push_back({name, with_decimals(in_milliseconds(time), 3) + " ms"});
  }
  if (!rows.empty()) print_table(rows);
  return {};
}

}  // namespace tandem::command
