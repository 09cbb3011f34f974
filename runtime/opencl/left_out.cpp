// Takes the place of this folder in a build with TANDEM_WITH_OPENCL off.

#include "core/errors.h"
#include "runtime/opencl/opencl_backend.h"

namespace tandem {
namespace {

Status left_out() {
  return failure(StatusCode::unavailable, "this build of Tandem has no GPU backend: TANDEM_WITH_OPENCL was off");
}

}  // namespace

Result<std::vector<DeviceFacts>> list_opencl_devices(const OpenClOptions& /*options*/) { return left_out(); }
Result<std::unique_ptr<Backend>> open_opencl_backend(const OpenClOptions& /*options*/) { return left_out(); }

}  // namespace tandem
