#include "core/errors.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/cpu/cpu_features.h"
#include "runtime/cpu/topology.h"
#include "runtime/opencl/opencl_backend.h"
#include "tools/command/commands.h"
#include "tools/command/json.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

struct CpuFacts {
  size_t cores;
  int threads;
  std::vector<std::string_view> features;
};

using Devices = Result<std::vector<DeviceFacts>>;

std::string_view type_name(DeviceType type) {
  constexpr std::string_view kNames[] = {"gpu", "accelerator", "cpu"};
  return kNames[static_cast<size_t>(type)];
}

std::string spaced(const auto& words) {
  std::string text;
  for (const auto& word : words) text += concat(text.empty() ? "" : " ", word);
  return text.empty() ? "none" : text;
}

Json json_of(const DeviceFacts& device) {
  return Json::object()
      .set("name", device.name)
      .set("type", type_name(device.type))
      .set("vendor", device.vendor)
      .set("version", device.version)
      .set("driver", device.driver)
      .set("compute_units", device.compute_units)
      .set("max_work_group", device.max_work_group)
      .set("memory_bytes", device.memory_bytes)
      .set("max_buffer_bytes", device.max_buffer_bytes)
      .set("local_memory_bytes", device.local_memory_bytes)
      .set("unified_memory", device.unified_memory)
      .set("extensions", Json::array_of(device.extensions));
}

void print_json(const CpuFacts& cpu, const Devices& found) {
  Json list = Json::array();
  for (size_t i = 0; found.ok() && i < found->size(); ++i) list.push(json_of((*found)[i]));
  Json report = Json::object();
  report.set(
      "cpu",
      Json::object().set("cores", cpu.cores).set("threads", cpu.threads).set("features", Json::array_of(cpu.features)));
  report.set("opencl", list);
  if (!found.ok()) report.set("opencl_error", found.status().message());
  report.print();
}

void print_text(const CpuFacts& cpu, const Devices& found) {
  std::vector<std::vector<std::string>> rows{{"cpu", concat(cpu.cores, " cores, ", cpu.threads, " threads")},
                                             {"  features", spaced(cpu.features)}};
  if (!found.ok()) rows.push_back({"gpu", "none: " + found.status().message()});
  for (size_t i = 0; found.ok() && i < found->size(); ++i) {
    const DeviceFacts& device = (*found)[i];
    rows.push_back(
        {i == 0 ? "gpu" : "unused", concat(device.name, " (an OpenCL ", type_name(device.type), " device)")});
    rows.push_back({"  driver", concat(device.vendor, ", ", device.driver, ", ", device.version)});
    rows.push_back({"  compute", concat(device.compute_units, " units, work-groups of up to ", device.max_work_group)});
    rows.push_back({"  memory", concat(device.memory_bytes >> 20, " MiB", device.unified_memory ? " unified" : "",
                                       ", buffers of up to ", device.max_buffer_bytes >> 20, " MiB, ",
                                       device.local_memory_bytes >> 10, " KiB local")});
    rows.push_back({"  extensions", spaced(device.extensions)});
  }
  print_table(rows);
}

}  // namespace

Status devices(const Arguments& arguments) {
  const Devices found = list_opencl_devices({});
  if (arguments.backend == BackendKind::gpu) TANDEM_TRY(found.status());
  const CpuFacts cpu{allowed_cores().size(), arguments.threads > 0 ? arguments.threads : default_thread_count(),
                     feature_names(detect_features())};
  (arguments.json ? print_json : print_text)(cpu, found);
  return {};
}

}  // namespace tandem::command
