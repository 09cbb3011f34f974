#include "runtime/opencl/opencl_backend.h"

#include <algorithm>
#include <mutex>

#include "runtime/opencl/driver/device.h"
#include "runtime/opencl/driver/stream.h"
#include "runtime/opencl/packing.h"
#include "runtime/opencl/tuned_selector.h"

namespace tandem {
namespace opencl {
namespace {

/// Builds a model's programs at the same time.
class ProgramPreparation final : public Preparation {
 public:
  explicit ProgramPreparation(DeviceResources& resources) : resources_(resources) {}

  void add(Chain group, const Selection& selection) override {
    const Variant* variant = find_variant(selection.kernel);
    if (variant == nullptr) return;
    KernelSpec spec = variant->spec_for(group, resources_.device.traits(), selection.split_k);
    for (Launch& launch : spec.launches) names_.push_back({launch.kernel, std::move(launch.options)});
  }
  void finish() override { resources_.programs.prefetch(names_); }

 private:
  DeviceResources& resources_;
  std::vector<ProgramName> names_;
};

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(std::unique_ptr<Device> device, std::unique_ptr<Queue> setup, const OpenClOptions& options)
      : device_(std::move(device)),
        resources_{.device = *device_,
                   .programs = ProgramStore(*device_, options.cache_dir, options.log),
                   .setup = std::move(setup)},
        selector_(device_->facts(), device_->traits(), options) {
    if (selector_.may_choose(kClblastKernel)) device_->clblast().load();
  }

  BackendKind kind() const override { return BackendKind::gpu; }
  bool uses_host_memory() const override { return false; }
  bool has_unified_memory() const override { return device_->facts().unified_memory; }
  bool packs_filters() const override { return true; }
  bool has_half_arithmetic() const override { return device_->facts().has("cl_khr_fp16"); }
  std::string_view known_fault() const override { return device_->facts().known_fault; }
  size_t alignment() const override { return std::max<size_t>(128, device_->facts().sub_buffer_alignment); }
  std::vector<KernelEntry> kernels() const override {
    device_->clblast().load();
    return variant_names(device_->traits());
  }

  Result<Selection> select(Chain chain, int choice) const override { return selector_.select(chain, choice); }
  Result<std::unique_ptr<PackedKernel>> pack(Chain group, const Selection& selection) override {
    return pack_variant(resources_, group, selection);
  }
  KernelTuning* tuning() override {
    device_->clblast().load();
    return &selector_;
  }
  std::unique_ptr<Preparation> start_preparation() override { return std::make_unique<ProgramPreparation>(resources_); }

  Result<std::unique_ptr<Buffer>> allocate(size_t bytes, MemoryKind kind) override {
    return allocate_buffer(*device_, bytes, kind);
  }
  Result<std::unique_ptr<Buffer>> import_memory(const ExternalMemory& memory) override {
    return import_buffer(*device_, memory);
  }
  Result<std::unique_ptr<Stream>> open_stream() override {
    TANDEM_ASSIGN(std::unique_ptr<Queue> queue, Queue::open(*device_));
    return queue;
  }

 private:
  std::unique_ptr<Device> device_;
  DeviceResources resources_;
  TunedSelector selector_;
};

/// Drivers set themselves up in their first calls, and some crash if two threads make those at once. So one thread in
/// the process opens a driver at a time.
Result<std::unique_lock<std::mutex>> lock_opening() {
  TANDEM_TRY(claim_driver());
  static auto* const opening = new std::mutex;
  return std::unique_lock(*opening);
}

Result<OpenClApi> api_for(const OpenClOptions& options) {
  if (options.api != nullptr) return *options.api;
  return load_opencl(options.library);
}

}  // namespace
}  // namespace opencl

Result<std::vector<DeviceFacts>> list_opencl_devices(const OpenClOptions& options) {
  TANDEM_ASSIGN(const auto lock, opencl::lock_opening());
  TANDEM_ASSIGN(const OpenClApi api, opencl::api_for(options));
  TANDEM_ASSIGN(std::vector<opencl::FoundDevice> devices, opencl::find_devices(api));
  std::vector<DeviceFacts> facts;
  facts.reserve(devices.size());
  for (opencl::FoundDevice& device : devices) facts.push_back(std::move(device.facts));
  return facts;
}

Result<std::unique_ptr<Backend>> open_opencl_backend(const OpenClOptions& options) {
  TANDEM_ASSIGN(const auto lock, opencl::lock_opening());
  TANDEM_ASSIGN(const OpenClApi api, opencl::api_for(options));
  TANDEM_ASSIGN(std::unique_ptr<opencl::Device> device, opencl::Device::open(api));
  TANDEM_ASSIGN(std::unique_ptr<opencl::Queue> setup, opencl::Queue::open(*device));
  return std::make_unique<opencl::OpenClBackend>(std::move(device), std::move(setup), options);
}

}  // namespace tandem
