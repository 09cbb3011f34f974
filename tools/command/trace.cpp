#include "tools/command/trace.h"

#include "tools/command/json.h"
#include "tools/command/nodes.h"
#include "tools/command/output_files.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

/// Perfetto draws a track for each thread, so each processor is given as one.
constexpr int kCpuTrack = 1;
constexpr int kGpuTrack = 2;

Json trace_event(std::string_view phase, std::string_view name, int track) {
  return Json::object().set("ph", phase).set("name", name).set("pid", 1).set("tid", track);
}

Json details_of(const PlanReport& plan, const RunEvent& event) {
  if (event.node < 0) return event.on_gpu ? Json::object() : Json::object().set("bytes", event.bytes);
  const NodeReport& node = plan.nodes[event.node];
  const bool is_cpus_part = !node.cpu_kernel.empty() && !event.on_gpu && event.name == node.op;
  return Json::object()
      .set("node", describe_node(plan, node))
      .set("kernel", is_cpus_part ? node.cpu_kernel : node.kernel);
}

}  // namespace

Status run_traced(Runner& runner, const std::string& path) {
  TANDEM_ASSIGN(const ProfileReport profile, profile_runs(runner, {.keep_overlap = true}));
  Json events = Json::array();
  for (const auto& [track, name] : {std::pair<int, std::string_view>{kCpuTrack, "CPU"}, {kGpuTrack, "GPU"}}) {
    events.push(trace_event("M", "thread_name", track).set("args", Json::object().set("name", name)));
  }
  for (const RunEvent& event : profile.events) {
    events.push(trace_event("X", event.name, event.on_gpu ? kGpuTrack : kCpuTrack)
                    .set("ts", 1000 * event.start_ms)
                    .set("dur", 1000 * event.duration_ms)
                    .set("args", details_of(profile.plan, event)));
  }
  return write_text(path, Json::object().set("traceEvents", events).text());
}

}  // namespace tandem::command
