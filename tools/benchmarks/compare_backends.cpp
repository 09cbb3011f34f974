// Times models on the CPU, on the GPU and with settled `auto`, singly and as streams. All three take turns in one
// process, because a plan's time varies more between processes than the plans differ.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "core/errors.h"
#include "runtime/boundary.h"
#include "tools/benchmarks/samples.h"
#include "tools/command/commands.h"
#include "tools/command/nodes.h"
#include "tools/command/terminal.h"
#include "tools/command/workload.h"

namespace tandem::command {
namespace {

constexpr std::array kBackends{BackendKind::cpu, BackendKind::gpu, BackendKind::automatic};
constexpr size_t kRunRounds = 30;
constexpr size_t kStreamRounds = 6;
constexpr size_t kStartRounds = 3;
constexpr double kRunMilliseconds = 8;
constexpr double kStreamMilliseconds = 80;

using benchmarks::median_of;
using benchmarks::Samples;
using Table = std::vector<std::vector<std::string>>;

/// The median over the rounds of `ratio(round)`, which a disturbance that lasts a round does not move.
double median_ratio(size_t rounds, const auto& ratio) {
  Samples ratios(rounds);
  for (size_t round = 0; round < rounds; ++round) ratios[round] = ratio(round);
  return median_of(std::move(ratios));
}

struct Candidate {
  Model model;
  Runner runner;
  FrameStream stream;
  /// For each round: milliseconds a run, and frames a second.
  Samples times;
  Samples rates;

  Status time_runs() {
    Samples runs;
    TANDEM_TRY(benchmarks::sample([this] { return runner.run(); }, kRunMilliseconds, runs));
    times.push_back(median_of(std::move(runs)));
    return {};
  }

  Status time_stream() {
    constexpr double kFewestFrames = 16;
    const double frames = std::max(kStreamMilliseconds / median_of(times), kFewestFrames);
    TANDEM_ASSIGN(rates.emplace_back(), stream.rate(static_cast<int>(frames)));
    return {};
  }
};

Result<Candidate> prepare_candidate(const Context& context, const std::string& path, BackendKind backend) {
  TANDEM_ASSIGN(Model model, Model::load(context, path, {.backend = backend, .unchecked_indices = true}));
  TANDEM_ASSIGN(Runner runner, Runner::create(model));
  TANDEM_TRY(seed_inputs(model, runner));
  TANDEM_ASSIGN(FrameStream stream, FrameStream::create(model, runner));
  TANDEM_TRY(runner.run());
  TANDEM_TRY(print_notes(model));
  return Candidate{std::move(model), std::move(runner), std::move(stream)};
}

/// Milliseconds from nothing to the first result.
Result<double> time_start(int threads, const std::string& path, BackendKind backend) {
  const Stopwatch stopwatch;
  TANDEM_ASSIGN(const Context context, Context::create({.threads = threads}));
  TANDEM_ASSIGN(const Model model, Model::load(context, path, {.backend = backend, .unchecked_indices = true}));
  TANDEM_ASSIGN(Runner runner, Runner::create(model));
  TANDEM_TRY(seed_inputs(model, runner));
  TANDEM_TRY(runner.run());
  return stopwatch.milliseconds();
}

Result<std::string> plan_of(const Model& model) {
  TANDEM_ASSIGN(const PlanReport plan, inspect_plan(model));
  const auto [cpu, gpu] = count_kernels(plan);
  const bool splits = std::ranges::any_of(plan.nodes, [](const NodeReport& node) { return !node.cpu_kernel.empty(); });
  if (cpu == 0 || gpu == 0) return cpu == 0 ? "GPU" : "CPU";
  return concat(cpu, " CPU + ", gpu, " GPU", splits ? ", split" : "");
}

std::string name_of_model(const std::filesystem::path& path) {
  return (path.stem() == "model" ? path.parent_path().filename() : path.stem()).string();
}

Result<std::vector<std::string>> compare(const Context& context, int threads, const std::string& path) {
  Samples cpu_starts;
  Samples auto_starts;
  for (size_t round = 0; round < kStartRounds; ++round) {
    TANDEM_ASSIGN(cpu_starts.emplace_back(), time_start(threads, path, BackendKind::cpu));
    TANDEM_ASSIGN(auto_starts.emplace_back(), time_start(threads, path, BackendKind::automatic));
  }
  std::vector<Candidate> candidates;
  for (const BackendKind backend : kBackends) {
    TANDEM_ASSIGN(Candidate candidate, prepare_candidate(context, path, backend));
    candidates.push_back(std::move(candidate));
  }
  for (size_t round = 0; round < kRunRounds + kStreamRounds; ++round) {
    // Each follows each of the others equally often.
    for (const size_t place : round % 2 == 0 ? std::array<size_t, 3>{0, 1, 2} : std::array<size_t, 3>{0, 2, 1}) {
      TANDEM_TRY(round < kRunRounds ? candidates[place].time_runs() : candidates[place].time_stream());
    }
  }

  const Candidate &cpu = candidates[0], &gpu = candidates[1], &chosen = candidates[2];
  const Candidate& better = median_of(cpu.times) <= median_of(gpu.times) ? cpu : gpu;
  const auto of_better = [&](size_t round) { return chosen.times[round] / better.times[round]; };
  const auto of_sum = [&](size_t round) { return chosen.rates[round] / (cpu.rates[round] + gpu.rates[round]); };
  std::vector<std::string> row{name_of_model(path)};
  for (const Candidate& candidate : candidates) row.push_back(with_decimals(median_of(candidate.times), 4));
  row.push_back(with_decimals(median_ratio(kRunRounds, of_better), 3));
  for (const Candidate& candidate : candidates) row.push_back(with_decimals(median_of(candidate.rates), 0));
  row.push_back(with_decimals(median_ratio(kStreamRounds, of_sum), 2));
  for (const Samples& starts : {cpu_starts, auto_starts}) row.push_back(with_decimals(median_of(starts), 1));
  TANDEM_ASSIGN(row.emplace_back(), plan_of(chosen.model));
  return row;
}

Status compare_all(std::span<char*> words) {
  char* end = nullptr;
  const auto threads = static_cast<int>(words.empty() ? 0 : std::strtol(words[0], &end, 10));
  if (words.size() < 2 || *end != '\0') return invalid("usage: tandem_compare_backends THREADS MODEL...");
  unsetenv("TANDEM_CACHE_DIR");
  TANDEM_ASSIGN(const Context context, Context::create({.threads = threads}));
  Table table{{"model", "cpu ms", "gpu ms", "auto ms", "/better", "cpu fps", "gpu fps", "auto fps", "/sum",
               "cpu first ms", "auto first ms", "plan"}};
  for (const std::string path : words.subspan(1)) {
    print_message(concat("timing ", path));
    TANDEM_ASSIGN(table.emplace_back(), compare(context, threads, path));
  }
  print_table(table);
  return {};
}

}  // namespace
}  // namespace tandem::command

int main(int count, char** words) {
  const tandem::Status status =
      tandem::without_exceptions([&] { return tandem::command::compare_all(std::span(words, count).subspan(1)); });
  if (!status.ok()) tandem::command::print_message(status.message());
  return status.ok() ? 0 : 1;
}
