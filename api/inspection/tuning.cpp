#include <algorithm>
#include <chrono>

#include "api/handles.h"
#include "api/model.h"
#include "core/errors.h"
#include "graph/measure/kernel_tuner.h"
#include "graph/scheduler/trial_policy.h"
#include "runtime/boundary.h"
#include "runtime/tuning/kernel_tuning.h"
#include "tandem/inspection.h"

namespace tandem {

Result<TuningReport> tune_gpu(const Model& model, double seconds, const ProgressCallback& progress) {
  return without_exceptions([&]() -> Result<TuningReport> {
    if (!(seconds >= 0)) return invalid("tuning cannot take ", seconds, " seconds");
    const ModelState& state = *Handles::state_of(model);
    ContextState& context = *Handles::state_of(state.context);
    TANDEM_TRY(admit_driver(context, state.options.backend));
    return tune_kernels(context, *state.network, std::chrono::duration<double>(seconds), progress);
  });
}

Status save_tuning(const Context& context, const std::string& path) {
  return without_exceptions([&]() -> Status {
    TANDEM_ASSIGN(Backend* const gpu, Handles::state_of(context)->backend(BackendKind::gpu));
    return gpu->tuning() != nullptr ? gpu->tuning()->save_to(path) : unsupported("this GPU has nothing to tune");
  });
}

Status settle_with_progress(const Model& model, const ProgressCallback& progress) {
  return without_exceptions([&]() -> Status {
    constexpr std::chrono::milliseconds kLongestPause(1000);
    Scheduler& scheduler = *Handles::state_of(model)->scheduler;
    // The pause grows, so that a short trial is seen and a long one's timings are seldom disturbed.
    for (std::chrono::milliseconds pause(1); !scheduler.settle(pause); pause = std::min(2 * pause, kLongestPause)) {
      const auto [stage, done, steps] = scheduler.snapshot().progress;
      if (progress && !progress({stage.empty() ? "starting" : stage, done, steps})) {
        return failure(StatusCode::cancelled, "waiting for the plan was cancelled");
      }
    }
    return {};
  });
}

}  // namespace tandem
