#pragma once

#include "runtime/opencl/driver/api.h"

namespace tandem::fuzz {

/// A Mali that compiles and computes nothing, so that all of the backend's host code runs at a fuzzer's pace. Its
/// buffers are on the heap, where ASan watches them.
OpenClApi null_driver();

}  // namespace tandem::fuzz
