#include "tests/fuzz/null_driver.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace tandem::fuzz {
namespace {

struct Memory {
  std::shared_ptr<std::byte[]> bytes;
  size_t origin = 0, size = 0;
};

Memory& memory_of(cl_mem buffer) { return *reinterpret_cast<Memory*>(buffer); }

std::byte* reach(cl_mem buffer, size_t offset, size_t bytes) {
  const Memory& memory = memory_of(buffer);
  if (offset > memory.size || bytes > memory.size - offset) std::abort();
  return memory.bytes.get() + memory.origin + offset;
}

template <class Returned, class... Arguments>
void do_nothing(Returned (*&function)(Arguments...)) {
  function = [](Arguments...) -> Returned {
    if constexpr (std::is_same_v<Returned, cl_mem>) {
      return reinterpret_cast<cl_mem>(new Memory);
    } else if constexpr (std::is_pointer_v<Returned>) {
      static int object = 0;
      return reinterpret_cast<Returned>(&object);
    } else {
      return CL_SUCCESS;
    }
  };
}

cl_int describe_device(cl_device_id /*device*/, cl_device_info what, size_t size, void* value, size_t* needed) {
  const std::string_view text = what == CL_DEVICE_NAME ? "Mali-G77" : "";
  if (needed != nullptr) *needed = text.size();
  uint64_t number = what == CL_DEVICE_MAX_MEM_ALLOC_SIZE ? 1 << 28 : 1024;
  if (what == CL_DEVICE_TYPE) number = CL_DEVICE_TYPE_GPU;
  if (what == CL_DEVICE_MAX_COMPUTE_UNITS) number = 4;
  if (what == CL_DEVICE_SINGLE_FP_CONFIG) number = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
  if (what == CL_DEVICE_LOCAL_MEM_SIZE) number = 32768;
  if (value != nullptr) {
    std::memcpy(value, text.empty() ? static_cast<const void*>(&number) : text.data(), std::min(size, sizeof(number)));
  }
  return CL_SUCCESS;
}

}  // namespace

OpenClApi null_driver() {
  OpenClApi api;
#define TANDEM_DO_NOTHING(name) do_nothing(api.name);
  TANDEM_OPENCL_FUNCTIONS(TANDEM_DO_NOTHING)
#undef TANDEM_DO_NOTHING
  api.GetPlatformIDs = [](cl_uint, cl_platform_id*, cl_uint* count) { return *count = 1, CL_SUCCESS; };
  api.GetDeviceIDs = [](auto, auto, auto, auto, cl_uint* count) { return *count = 1, CL_SUCCESS; };
  api.GetDeviceInfo = describe_device;
  api.GetKernelWorkGroupInfo = [](auto, auto, auto, auto, void* value, auto) {
    return *static_cast<size_t*>(value) = 256, CL_SUCCESS;
  };
  api.CreateBuffer = [](auto, auto, size_t bytes, void* values, auto) {
    std::shared_ptr<std::byte[]> contents(new std::byte[bytes]());
    if (values != nullptr) std::memcpy(contents.get(), values, bytes);
    return reinterpret_cast<cl_mem>(new Memory{std::move(contents), 0, bytes});
  };
  api.CreateSubBuffer = [](cl_mem parent, auto, auto, const void* region, auto) {
    const auto [origin, size] = *static_cast<const cl_buffer_region*>(region);
    reach(parent, origin, size);
    return reinterpret_cast<cl_mem>(new Memory{memory_of(parent).bytes, origin, size});
  };
  api.ReleaseMemObject = [](cl_mem buffer) { return delete &memory_of(buffer), CL_SUCCESS; };
  api.EnqueueWriteBuffer = [](auto, cl_mem buffer, auto, size_t offset, size_t bytes, const void* from, auto...) {
    return std::memcpy(reach(buffer, offset, bytes), from, bytes), CL_SUCCESS;
  };
  api.EnqueueReadBuffer = [](auto, cl_mem buffer, auto, size_t offset, size_t bytes, void* to, auto...) {
    return std::memcpy(to, reach(buffer, offset, bytes), bytes), CL_SUCCESS;
  };
  api.EnqueueMapBuffer = [](auto, cl_mem buffer, auto, auto, size_t offset, size_t bytes, auto...) -> void* {
    return reach(buffer, offset, bytes);
  };
  return api;
}

}  // namespace tandem::fuzz
