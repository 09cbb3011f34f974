#include "runtime/context.h"

#include "core/errors.h"
#include "runtime/boundary.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/opencl/opencl_backend.h"
#include "runtime/reference/reference_backend.h"

namespace tandem {

Result<Backend*> ContextState::backend(BackendKind kind) {
  const auto open_once = [](Slot& slot, const auto& open) -> Result<Backend*> {
    const std::lock_guard lock(slot.opening);
    if (!slot.backend) {
      TANDEM_ASSIGN(slot.backend, Result<std::unique_ptr<Backend>>(open()));
    }
    return slot.backend.get();
  };
  switch (kind) {
    case BackendKind::automatic:
    case BackendKind::cpu: return open_once(cpu_, [&] { return make_cpu_backend({.threads = options_.threads}); });
    case BackendKind::gpu: return open_once(gpu_, [] { return open_opencl_backend({}); });
    case BackendKind::reference: return open_once(reference_, make_reference_backend);
  }
  return invalid("there is no backend ", static_cast<int>(kind));
}

Result<Context> Context::create(const ContextOptions& options) {
  return without_exceptions([&]() -> Result<Context> {
    if (options.threads < 0 || options.threads > kMaxThreads) {
      return invalid("the number of threads must be from 0 to ", kMaxThreads, ", not ", options.threads);
    }
    return Handles::make<Context>(std::make_shared<ContextState>(options));
  });
}

}  // namespace tandem
