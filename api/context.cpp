#include "tandem/context.h"

#include "api/handles.h"
#include "core/errors.h"
#include "runtime/boundary.h"
#include "runtime/context.h"
#include "runtime/cpu/cpu_backend.h"

namespace tandem {

Result<Context> Context::create(const ContextOptions& options) {
  return without_exceptions([&]() -> Result<Context> {
    if (options.threads < 0 || options.threads > kMaxThreads) {
      return invalid("the number of threads must be from 0 to ", kMaxThreads, ", not ", options.threads);
    }
    auto state = std::make_shared<ContextState>(options);
    TANDEM_TRY(state->read_tuning());
    return Handles::make<Context>(std::move(state));
  });
}

}  // namespace tandem
