#include <algorithm>
#include <chrono>
#include <random>

#include "core/errors.h"
#include "core/integers.h"
#include "core/tensor_info.h"
#include "tools/command/commands.h"
#include "tools/command/json.h"
#include "tools/command/terminal.h"
#include "tools/command/values.h"

namespace tandem::command {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Floats lie in [-1, 1) and narrow integers anywhere. Wide ones are 0 or 1, because they are often indices.
void fill_randomly(const Tensor& tensor, std::minstd_rand& random) {
  const TensorInfo& info = tensor.info();
  if (is_8bit(info.type) || info.type == DataType::i16) {
    std::generate_n(tensor.data<uint8_t>(), info.bytes(), [&] { return static_cast<uint8_t>(random() >> 8); });
    return;
  }
  for (size_t i = 0; i < static_cast<size_t>(info.shape.elements()); ++i) {
    const float unit = static_cast<float>(random() >> 7) * 0x1p-24F;
    set_real(tensor, i, is_float(info.type) ? 2 * unit - 1 : unit);
  }
}

void report(const Arguments& arguments, std::vector<double>& times, double first_result) {
  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double p90 = times[ceil_div(times.size() * 9, 10) - 1];
  if (arguments.json) {
    Json::object()
        .set("median_ms", median)
        .set("min_ms", times[0])
        .set("p90_ms", p90)
        .set("first_result_ms", first_result)
        .set("runs", times.size())
        .set("backend", name_of(arguments.backend))
        .print();
    return;
  }
  const auto row = [](const char* name, double time) {
    return std::vector<std::string>{name, with_decimals(time, 3) + " ms"};
  };
  print_table({row("median", median), row("min", times[0]), row("p90", p90), row("first result", first_result)});
}

}  // namespace

Status bench(const Arguments& arguments) {
  const Clock::time_point launch = Clock::now();
  TANDEM_ASSIGN(const Model model, open_model(arguments));
  TANDEM_ASSIGN(Runner runner, Runner::create(model));
  const double loading = milliseconds_since(launch);

  std::minstd_rand random;
  for (size_t i = 0; i < model.inputs().size(); ++i) fill_randomly(*runner.input(i), random);
  std::vector<double> times(arguments.warmup + arguments.runs);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    TANDEM_TRY(runner.run());
    time = milliseconds_since(start);
  }
  const double first_result = loading + times[0];
  times.erase(times.begin(), times.begin() + arguments.warmup);
  report(arguments, times, first_result);
  return {};
}

}  // namespace tandem::command
