#include "runtime/context.h"

#include <cstdlib>
#include <utility>

#include "core/errors.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/cpu/cpu_features.h"
#include "runtime/opencl/opencl_backend.h"
#include "runtime/reference/reference_backend.h"

namespace tandem {

Result<Gpu> open_gpu(const OpenClOptions& options) {
  TANDEM_ASSIGN(const std::vector<DeviceFacts> devices, list_opencl_devices(options));
  TANDEM_ASSIGN(std::unique_ptr<Backend> backend, open_opencl_backend(options));
  const DeviceFacts& best = devices.front();
  return Gpu{std::move(backend), concat(best.name, "; ", best.version, "; ", best.driver, "; ", best.compute_units)};
}

ContextState::ContextState(ContextOptions options, GpuOpener opener, std::unique_ptr<Backend> cpu)
    : options_(std::move(options)),
      log_(std::exchange(options_.log, nullptr)),
      open_gpu_(std::move(opener)),
      cpu_(std::move(cpu)) {
  const char* const folder = std::getenv("TANDEM_CACHE_DIR");
  if (options_.cache_dir.empty() && folder != nullptr) options_.cache_dir = folder;
}

Status ContextState::read_tuning() {
  if (options_.tuning.empty()) return {};
  TANDEM_ASSIGN(tuning_, TuningTable::parse(std::exchange(options_.tuning, {})));
  return {};
}

std::string ContextState::identity() const {
  return concat(gpu_identity_, "; CPU features ", static_cast<int64_t>(detect_features()), "; threads ",
                options_.threads == 0 ? default_thread_count() : options_.threads);
}

Result<Backend*> ContextState::backend(BackendKind kind) {
  if (kind == BackendKind::gpu) TANDEM_TRY(claim_driver());
  const auto open_once = [&](std::unique_ptr<Backend>& backend, const auto& open) -> Result<Backend*> {
    const std::lock_guard lock(kind == BackendKind::gpu ? opening_gpu_ : opening_host_);
    if (!backend) {
      TANDEM_ASSIGN(backend, open());
    }
    return backend.get();
  };
  switch (kind) {
    case BackendKind::automatic:
    case BackendKind::cpu: return open_once(cpu_, [&] { return make_cpu_backend({.threads = options_.threads}); });
    case BackendKind::gpu:
      return open_once(gpu_, [this]() -> Result<std::unique_ptr<Backend>> {
        TANDEM_ASSIGN(Gpu gpu, open_gpu_
                                   ? open_gpu_()
                                   : open_gpu({.cache_dir = options_.cache_dir, .tuning = tuning_, .log = &log_}));
        gpu_identity_ = std::move(gpu.identity);
        return std::move(gpu.backend);
      });
    case BackendKind::reference: return open_once(reference_, make_reference_backend);
  }
  return invalid("there is no backend ", static_cast<int>(kind));
}

}  // namespace tandem
