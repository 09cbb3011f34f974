#include "tools/command/trace.h"

#include "api/handles.h"
#include "api/runner.h"
#include "core/errors.h"
#include "core/operation.h"
#include "tools/command/json.h"
#include "tools/command/output_files.h"

namespace tandem::command {
namespace {

constexpr int kCpuLane = 1;
constexpr int kGpuLane = 2;
/// In the order of Step::Kind. The CPU's part in a GPU's kernel is to queue it.
constexpr std::string_view kStepNames[] = {"queue", "upload", "download", "copy", "flush", "wait", "map", "unmap"};

class Timeline {
 public:
  Timeline(const Plan& plan, std::span<const StepTimes> times) : plan_(plan), times_(times) {
    for (const auto& [lane, name] : {std::pair<int, std::string_view>{kCpuLane, "CPU"}, {kGpuLane, "GPU"}}) {
      events_.push(event("M", "thread_name", lane).set("args", Json::object().set("name", name)));
    }
    for (size_t step = 0; step < times.size(); ++step) add_step(step);
  }

  std::string text() const { return Json::object().set("traceEvents", events_).text(); }

 private:
  static Json event(std::string_view phase, std::string_view name, int lane) {
    return Json::object().set("ph", phase).set("name", name).set("pid", 1).set("tid", lane);
  }

  void add_span(std::string_view name, int lane, size_t first, size_t last, const Json& details) {
    const auto microseconds = [](Clock::duration time) {
      return std::chrono::duration<double, std::micro>(time).count();
    };
    events_.push(event("X", name, lane)
                     .set("ts", microseconds(times_[first].start - times_[0].start))
                     .set("dur", microseconds(times_[last].end - times_[first].start))
                     .set("args", details));
  }

  void add_step(size_t index) {
    const Step& step = plan_.steps[index];
    if (step.kind != Step::Kind::compute) {
      add_span(kStepNames[static_cast<size_t>(step.kind)], kCpuLane, index, index,
               Json::object().set("bytes", step.bytes));
      if (step.waits() && !overlapped_.empty()) end_overlap(index);
      return;
    }
    const FusedGroup& group = plan_.groups[step.group];
    const Node& node = plan_.network->nodes[group.nodes[0]];
    const Json details =
        Json::object().set("node", describe(*plan_.network, node)).set("kernel", group.selection.kernel);
    if (group.on_host() || !host_works_meanwhile(plan_, index)) {
      add_span(name_of(node.op), group.on_host() ? kCpuLane : kGpuLane, index, index, details);
      if (!group.on_host() && !overlapped_.empty()) end_overlap(index - 1);
      return;
    }
    add_span(kStepNames[0], kCpuLane, index, index, details);
    overlapped_.push_back(index);
  }

  /// The host knows of kernels that ran beside it only when they were queued and when it had waited for them all.
  void end_overlap(size_t last) {
    add_span(concat(overlapped_.size(), " kernels, until awaited"), kGpuLane, overlapped_[0], last, Json::object());
    overlapped_.clear();
  }

  const Plan& plan_;
  std::span<const StepTimes> times_;
  Json events_ = Json::array();
  std::vector<size_t> overlapped_;
};

}  // namespace

Status run_traced(Runner& runner, const std::string& path) {
  RunnerState& state = *Handles::state_of(runner);
  std::vector<StepTimes> times;
  state.trace = &times;
  const Status status = runner.run();
  state.trace = nullptr;
  TANDEM_TRY(status);
  return write_text(path, Timeline(*state.executor->plan(), times).text());
}

}  // namespace tandem::command
