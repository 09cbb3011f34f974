#pragma once

#include "runtime/opencl/opencl_backend.h"

namespace tandem::opencl {

/// Fills in the maker, family, model and driver release from what the driver reported.
void parse_names(DeviceFacts& facts);

}  // namespace tandem::opencl
