#include "runtime/opencl/device.h"

#include <algorithm>
#include <limits>

namespace tandem::opencl {

Result<std::unique_ptr<Device>> Device::open(const OpenClApi& api) {
  TANDEM_ASSIGN(std::vector<FoundDevice> devices, find_devices(api));
  FoundDevice& best = devices.front();
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(best.platform), 0};
  TANDEM_ASSIGN(auto context,
                TANDEM_CL_CREATE(api, CreateContext, ReleaseContext, properties, 1, &best.id, nullptr, nullptr));
  return std::make_unique<Device>(api, std::move(best), std::move(context));
}

Device::Device(const OpenClApi& api, FoundDevice found, Handle<cl_context> context)
    : api_(api), found_(std::move(found)), traits_(traits_of(found_.facts)), context_(std::move(context)) {}

Result<Handle<cl_command_queue>> Device::create_queue() const {
  return TANDEM_CL_CREATE(api_, CreateCommandQueue, ReleaseCommandQueue, context(), id(), 0);
}

Result<Handle<cl_mem>> Device::create_buffer(size_t bytes, cl_mem_flags flags) {
  return create_buffer(bytes, flags, nullptr);
}

Result<Handle<cl_mem>> Device::create_sub_buffer(cl_mem parent, const cl_buffer_region& region) {
  auto buffer = TANDEM_CL_CREATE(api_, CreateSubBuffer, ReleaseMemObject, parent, cl_mem_flags{0},
                                 cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
  buffer_epoch_.fetch_add(1, std::memory_order_relaxed);
  return buffer;
}

Result<Handle<cl_mem>> Device::upload(const void* values, size_t bytes) {
  if (bytes == 0) return create_buffer(0, CL_MEM_READ_ONLY);
  return create_buffer(bytes, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, const_cast<void*>(values));
}

Result<Handle<cl_mem>> Device::create_buffer(size_t bytes, cl_mem_flags flags, void* values) {
  // Kernels take their tensors' offsets as 32 bits.
  const uint64_t limit = std::min<uint64_t>(facts().max_buffer_bytes, std::numeric_limits<uint32_t>::max());
  if (bytes > limit) {
    return failure(StatusCode::out_of_memory, "a buffer of ", bytes, " bytes is more than the ", limit, " that ",
                   facts().name, " allows");
  }
  auto buffer =
      TANDEM_CL_CREATE(api_, CreateBuffer, ReleaseMemObject, context(), flags, std::max<size_t>(bytes, 1), values);
  buffer_epoch_.fetch_add(1, std::memory_order_relaxed);
  return buffer;
}

}  // namespace tandem::opencl
