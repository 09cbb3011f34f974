#include <algorithm>
#include <utility>

#include "api/handles.h"
#include "api/model.h"
#include "core/errors.h"
#include "graph/measure/kernel_tuner.h"
#include "runtime/tuning/kernel_tuning.h"
#include "tools/command/commands.h"
#include "tools/command/terminal.h"

namespace tandem::command {

namespace {

Result<TuningReport> find_kernels(const Arguments& arguments, const ModelState& model) {
  ContextState& context = *Handles::state_of(model.context);
  const auto show = [shown = SIZE_MAX](const TuningReport& report) mutable {
    if (std::exchange(shown, report.tuned) == report.tuned) return;
    print_message(concat("trying kernels: layer ", report.tuned + 1, " of ", report.layers));
  };
  TANDEM_ASSIGN(TuningReport report,
                tune_kernels(context, *model.network, std::chrono::duration<double>(arguments.tuning_seconds), show));
  if (!report.unsaved.ok()) print_message(concat("note: the results are not kept: ", report.unsaved.message()));
  if (report.rejected > 0) print_message(concat("note: ", report.rejected, " trials failed or gave wrong answers"));
  if (!arguments.tuning_output.empty()) {
    TANDEM_ASSIGN(Backend* const gpu, context.backend(BackendKind::gpu));
    TANDEM_TRY(gpu->tuning()->save_to(arguments.tuning_output));
  }
  return report;
}

void print_kernels(const TuningReport& report) {
  print_line(concat("kernels: ", report.tuned, " of ", report.layers, " layers are tuned",
                    report.tuned < report.layers ? "; tuning again goes on from there" : ""));
}

void settle_showing_progress(const Model& model) {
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
}

void print_plan(const Model& model) {
  const Scheduler::Snapshot settled = scheduler_of(model).snapshot();
  const std::vector<FusedGroup>& groups = settled.plan->groups;
  const auto on_cpu = std::ranges::count_if(groups, &FusedGroup::on_host);
  print_line(concat("plan: ", on_cpu, " kernels on the CPU and ", std::ssize(groups) - on_cpu, " on the GPU"));
  std::vector<std::vector<std::string>> rows;
  for (const auto& [name, time] :
       {std::pair{"this plan", settled.times.chosen}, {"CPU", settled.times.cpu}, {"GPU", settled.times.gpu}}) {
    if (time > 0 && time != kImpossible) rows.push_back({name, with_decimals(in_milliseconds(time), 3) + " ms"});
  }
  if (!rows.empty()) print_table(rows);
}

}  // namespace

Status tune(const Arguments& arguments) {
  const bool places = arguments.backend == BackendKind::automatic;
  if (!places && arguments.backend != BackendKind::gpu)
    return invalid("only --backend auto and gpu have anything to tune");
  TANDEM_ASSIGN(const Model untuned, open_model(arguments, true));
  const ModelState& state = *Handles::state_of(untuned);
  const Result<TuningReport> report = find_kernels(arguments, state);
  // `auto` does without a GPU, and its notes say why.
  if (!places || !arguments.tuning_output.empty()) TANDEM_TRY(report.status());
  if (!places) {
    print_kernels(*report);
    return {};
  }
  ModelOptions options = state.options;
  options.frozen = false;
  TANDEM_ASSIGN(const Model model, make_model(state.context, state.source, options, {.batch = arguments.batch}));
  settle_showing_progress(model);
  if (report.ok()) print_kernels(*report);
  print_plan(model);
  return {};
}

}  // namespace tandem::command
