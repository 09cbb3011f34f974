#pragma once

// Lists a driver's devices with their properties, leaving out those that cannot run our kernels.

#include <vector>

#include "runtime/opencl/driver/api.h"
#include "runtime/opencl/opencl_backend.h"

namespace tandem::opencl {

struct FoundDevice {
  cl_platform_id platform = nullptr;
  cl_device_id id = nullptr;
  DeviceFacts facts;
};

/// The usable devices of every platform, best first. Fails as unavailable if there is none.
Result<std::vector<FoundDevice>> find_devices(const OpenClApi& api);

}  // namespace tandem::opencl
