// A library for the loader to find. Its one working function reports PLATFORMS platforms, which tells it from others.
// With INDIRECT it behaves as a Pixel's does.

#include <string_view>

#include "runtime/opencl/api.h"

#define EXPORTED extern "C" [[gnu::visibility("default")]]

namespace {

cl_int count_platforms(cl_uint /*capacity*/, cl_platform_id* /*platforms*/, cl_uint* count) {
  *count = PLATFORMS;
  return CL_SUCCESS;
}

}  // namespace

#ifdef INDIRECT
static bool enabled = false;
EXPORTED void enableOpenCL() { enabled = true; }      // NOLINT(readability-identifier-naming)
EXPORTED void* loadOpenCLPointer(const char* name) {  // NOLINT(readability-identifier-naming)
  return enabled && std::string_view(name).starts_with("cl") ? reinterpret_cast<void*>(count_platforms) : nullptr;
}
#else
#define STUB(name)                                                                       \
  EXPORTED cl_int stub_##name(cl_uint, cl_platform_id*, cl_uint* count) asm("cl" #name); \
  cl_int stub_##name(cl_uint, cl_platform_id*, cl_uint* count) { return count_platforms(0, nullptr, count); }
TANDEM_OPENCL_FUNCTIONS(STUB)
#endif
