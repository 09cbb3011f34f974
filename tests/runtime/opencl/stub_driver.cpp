// A library for the loader to find. Its one working function reports PLATFORMS platforms, which tells it from others.
// With INDIRECT it behaves as a Pixel's does. With SLOW it takes a while, and fails a process that exits without
// waiting for it.

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <string_view>

#include "runtime/opencl/driver/api.h"

#define EXPORTED extern "C" [[gnu::visibility("default")]]

namespace {

cl_int count_platforms(cl_uint /*capacity*/, cl_platform_id* /*platforms*/, cl_uint* count) {
#ifdef SLOW
  static std::atomic<bool> is_busy = true;
  static_cast<void>(std::atexit([] { _exit(is_busy ? 3 : 0); }));
  usleep(200'000);
  std::ofstream(std::getenv("TANDEM_TEST_BUSY_FILE")).put('\n');
  sleep(1);
  is_busy = false;
#endif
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
