#include "api/inspection/clusters.h"
#include "runtime/boundary.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/cpu/cpu_features.h"
#include "runtime/cpu/topology.h"
#include "runtime/opencl/opencl_backend.h"
#include "tandem/inspection.h"

namespace tandem {
namespace {

GpuReport report_of(const DeviceFacts& device) {
  // In the order of DeviceType.
  constexpr const char* kTypeNames[] = {"gpu", "accelerator", "cpu"};
  return {.name = device.name,
          .type = kTypeNames[static_cast<size_t>(device.type)],
          .vendor = device.vendor,
          .family = device.family,
          .version = device.version,
          .driver = device.driver,
          .compute_units = device.compute_units,
          .max_work_group = device.max_work_group,
          .memory_bytes = device.memory_bytes,
          .max_buffer_bytes = device.max_buffer_bytes,
          .local_memory_bytes = device.local_memory_bytes,
          .max_image_texels = device.max_image_texels,
          .alignment_bytes = device.sub_buffer_alignment,
          .unified_memory = device.unified_memory,
          .extensions = device.extensions,
          .known_fault = device.known_fault};
}

}  // namespace

Result<DeviceReport> inspect_devices() {
  return without_exceptions([]() -> Result<DeviceReport> {
    DeviceReport report{.clusters = clusters_of(allowed_cores()), .default_threads = default_thread_count()};
    for (const std::string_view feature : feature_names(detect_features())) report.cpu_features.emplace_back(feature);
    const Result<std::vector<DeviceFacts>> devices = list_opencl_devices({});
    report.gpu_status = devices.status();
    for (size_t i = 0; devices.ok() && i < devices->size(); ++i) report.gpus.push_back(report_of((*devices)[i]));
    return report;
  });
}

}  // namespace tandem
