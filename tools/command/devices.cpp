#include "core/errors.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/cpu/cpu_features.h"
#include "runtime/cpu/topology.h"
#include "runtime/opencl/opencl_backend.h"
#include "tools/command/clusters.h"
#include "tools/command/commands.h"
#include "tools/command/json.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

struct CpuFacts {
  size_t cores;
  int threads;
  std::vector<std::string_view> features;
  std::vector<Cluster> clusters;
};

using Devices = Result<std::vector<DeviceFacts>>;
using Rows = std::vector<std::vector<std::string>>;

std::string_view type_name(DeviceType type) {
  constexpr std::string_view kNames[] = {"gpu", "accelerator", "cpu"};
  return kNames[static_cast<size_t>(type)];
}

std::string spaced(const auto& words) {
  std::string text;
  for (const auto& word : words) text += concat(text.empty() ? "" : " ", word);
  return text.empty() ? "none" : text;
}

Json json_of(const Cluster& cluster) {
  Json json = Json::object().set("cores", Json::array_of(cluster.cores));
  if (!cluster.kind.empty()) json.set("kind", cluster.kind);
  if (cluster.max_mhz > 0) json.set("max_mhz", cluster.max_mhz);
  if (cluster.capacity > 0) json.set("capacity", cluster.capacity);
  return json;
}

Json json_of(const CpuFacts& cpu) {
  Json clusters = Json::array();
  for (const Cluster& cluster : cpu.clusters) clusters.push(json_of(cluster));
  return Json::object()
      .set("cores", cpu.cores)
      .set("threads", cpu.threads)
      .set("features", Json::array_of(cpu.features))
      .set("clusters", clusters);
}

Json json_of(const DeviceFacts& device) {
  return Json::object()
      .set("name", device.name)
      .set("type", type_name(device.type))
      .set("vendor", device.vendor)
      .set("family", device.family)
      .set("version", device.version)
      .set("driver", device.driver)
      .set("compute_units", device.compute_units)
      .set("max_work_group", device.max_work_group)
      .set("memory_bytes", device.memory_bytes)
      .set("max_buffer_bytes", device.max_buffer_bytes)
      .set("local_memory_bytes", device.local_memory_bytes)
      .set("max_image_texels", device.max_image_texels)
      .set("alignment_bytes", device.sub_buffer_alignment)
      .set("unified_memory", device.unified_memory)
      .set("extensions", Json::array_of(device.extensions));
}

void print_json(const CpuFacts& cpu, const Devices& found) {
  Json list = Json::array();
  for (size_t i = 0; found.ok() && i < found->size(); ++i) list.push(json_of((*found)[i]));
  Json report = Json::object().set("cpu", json_of(cpu)).set("opencl", list);
  if (!found.ok()) report.set("opencl_error", found.status().message());
  report.print();
}

std::string describe(const Cluster& cluster) {
  std::string text = concat(cluster.cores.size(), " x ", cluster.kind.empty() ? "unknown" : cluster.kind);
  if (cluster.max_mhz > 0) text += concat(", up to ", cluster.max_mhz, " MHz");
  if (cluster.capacity > 0) text += concat(", capacity ", cluster.capacity);
  return text;
}

void add_rows(const DeviceFacts& device, const char* role, Rows& rows) {
  rows.push_back({role, concat(device.name, " (an OpenCL ", type_name(device.type), " device)")});
  if (!device.family.empty()) rows.push_back({"  family", device.family});
  rows.push_back({"  driver", concat(device.vendor, ", ", device.driver, ", ", device.version)});
  rows.push_back({"  compute", concat(device.compute_units, " units, work-groups of up to ", device.max_work_group)});
  rows.push_back({"  memory", concat(device.memory_bytes >> 20, " MiB", device.unified_memory ? " unified" : "", ", ",
                                     device.local_memory_bytes >> 10, " KiB local")});
  rows.push_back({"  buffers", concat("up to ", device.max_buffer_bytes >> 20, " MiB, aligned to ",
                                      device.sub_buffer_alignment, " bytes")});
  rows.push_back(
      {"  images", device.max_image_texels > 0 ? concat("up to ", device.max_image_texels, " texels") : "none"});
  rows.push_back({"  extensions", spaced(device.extensions)});
}

void print_text(const CpuFacts& cpu, const Devices& found) {
  Rows rows{{"cpu", concat(cpu.cores, " cores, ", cpu.threads, " threads")}};
  for (const Cluster& cluster : cpu.clusters) rows.push_back({"  cluster", describe(cluster)});
  rows.push_back({"  features", spaced(cpu.features)});
  if (!found.ok()) rows.push_back({"gpu", "none: " + found.status().message()});
  for (size_t i = 0; found.ok() && i < found->size(); ++i) add_rows((*found)[i], i == 0 ? "gpu" : "unused", rows);
  print_table(rows);
}

}  // namespace

Status devices(const Arguments& arguments) {
  const Devices found = list_opencl_devices({});
  if (arguments.backend == BackendKind::gpu) TANDEM_TRY(found.status());
  const std::vector<int> cores = allowed_cores();
  const CpuFacts cpu{cores.size(), arguments.threads > 0 ? arguments.threads : default_thread_count(),
                     feature_names(detect_features()), clusters_of(cores)};
  (arguments.json ? print_json : print_text)(cpu, found);
  return {};
}

}  // namespace tandem::command
