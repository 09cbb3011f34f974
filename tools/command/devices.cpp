#include "tandem/inspection.h"
#include "tools/command/commands.h"
#include "tools/command/json.h"
#include "tools/command/terminal.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

using Rows = std::vector<std::vector<std::string>>;

size_t count_cores(const DeviceReport& devices) {
  size_t cores = 0;
  for (const ClusterReport& cluster : devices.clusters) cores += cluster.cores.size();
  return cores;
}

std::string spaced(const auto& words) {
  std::string text;
  for (const auto& word : words) text += concat(text.empty() ? "" : " ", word);
  return text.empty() ? "none" : text;
}

Json json_of(const ClusterReport& cluster) {
  Json json = Json::object().set("cores", Json::array_of(cluster.cores));
  if (!cluster.kind.empty()) json.set("kind", cluster.kind);
  if (cluster.max_mhz > 0) json.set("max_mhz", cluster.max_mhz);
  if (cluster.capacity > 0) json.set("capacity", cluster.capacity);
  return json;
}

Json json_of(const GpuReport& device) {
  Json json = Json::object();
  json.set("name", device.name)
      .set("type", device.type)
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
      .set("alignment_bytes", device.alignment_bytes)
      .set("unified_memory", device.unified_memory)
      .set("extensions", Json::array_of(device.extensions));
  if (!device.known_fault.empty()) json.set("known_fault", device.known_fault);
  return json;
}

void print_json(const DeviceReport& devices, int threads) {
  Json clusters = Json::array();
  for (const ClusterReport& cluster : devices.clusters) clusters.push(json_of(cluster));
  Json cpu = Json::object().set("cores", count_cores(devices)).set("threads", threads);
  cpu.set("features", Json::array_of(devices.cpu_features)).set("clusters", clusters);
  Json gpus = Json::array();
  for (const GpuReport& gpu : devices.gpus) gpus.push(json_of(gpu));
  Json report = Json::object().set("cpu", cpu).set("opencl", gpus);
  if (!devices.gpu_status.ok()) report.set("opencl_error", devices.gpu_status.message());
  report.print();
}

std::string describe(const ClusterReport& cluster) {
  std::string text = concat(cluster.cores.size(), " x ", cluster.kind.empty() ? "unknown" : cluster.kind);
  if (cluster.max_mhz > 0) text += concat(", up to ", cluster.max_mhz, " MHz");
  if (cluster.capacity > 0) text += concat(", capacity ", cluster.capacity);
  return text;
}

void add_rows(const GpuReport& device, const char* role, Rows& rows) {
  rows.push_back({role, concat(device.name, " (an OpenCL ", device.type, " device)")});
  if (!device.family.empty()) rows.push_back({"  family", device.family});
  rows.push_back({"  driver", concat(device.vendor, ", ", device.driver, ", ", device.version)});
  rows.push_back({"  compute", concat(device.compute_units, " units, work-groups of up to ", device.max_work_group)});
  rows.push_back({"  memory", concat(device.memory_bytes >> 20, " MiB", device.unified_memory ? " unified" : "", ", ",
                                     device.local_memory_bytes >> 10, " KiB local")});
  rows.push_back({"  buffers", concat("up to ", device.max_buffer_bytes >> 20, " MiB, aligned to ",
                                      device.alignment_bytes, " bytes")});
  rows.push_back(
      {"  images", device.max_image_texels > 0 ? concat("up to ", device.max_image_texels, " texels") : "none"});
  rows.push_back({"  extensions", spaced(device.extensions)});
  if (!device.known_fault.empty()) rows.push_back({"  warning", "auto does not use it: " + device.known_fault});
}

void print_text(const DeviceReport& devices, int threads) {
  Rows rows{{"cpu", concat(count_cores(devices), " cores, ", threads, " threads")}};
  for (const ClusterReport& cluster : devices.clusters) rows.push_back({"  cluster", describe(cluster)});
  rows.push_back({"  features", spaced(devices.cpu_features)});
  if (!devices.gpu_status.ok()) rows.push_back({"gpu", "none: " + devices.gpu_status.message()});
  for (size_t i = 0; i < devices.gpus.size(); ++i) add_rows(devices.gpus[i], i == 0 ? "gpu" : "unused", rows);
  print_table(rows);
}

}  // namespace

Status devices(const Arguments& arguments) {
  TANDEM_ASSIGN(const DeviceReport found, inspect_devices());
  if (arguments.backend == BackendKind::gpu) TANDEM_TRY(found.gpu_status);
  (arguments.json ? print_json : print_text)(found, arguments.threads > 0 ? arguments.threads : found.default_threads);
  return {};
}

}  // namespace tandem::command
