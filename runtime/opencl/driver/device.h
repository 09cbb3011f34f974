#pragma once

// An open OpenCL device with its context, and the creation of queues and memory objects on it.

#include <atomic>
#include <cstdint>
#include <memory>

#include "runtime/opencl/driver/api.h"
#include "runtime/opencl/driver/clblast.h"
#include "runtime/opencl/driver/discovery.h"
#include "runtime/opencl/driver/driver_reports.h"
#include "runtime/opencl/driver/traits.h"

namespace tandem::opencl {

/// Every function may be called from several threads at once.
class Device {
 public:
  /// Opens the first device that find_devices() lists.
  static Result<std::unique_ptr<Device>> open(const OpenClApi& api);
  Device(const OpenClApi& api, FoundDevice found, Handle<cl_context> context);

  /// Make every OpenCL call through this. It marks the calling thread as ours, which driver_reports.h needs to tell a
  /// fault from a remark on a call.
  const OpenClApi& api() const {
    mark_caller_thread();
    return api_;
  }
  cl_device_id id() const { return found_.id; }
  cl_context context() const { return context_.get(); }
  const DeviceFacts& facts() const { return found_.facts; }
  const Traits& traits() const { return traits_; }
  const Clblast& clblast() const { return clblast_; }

  /// Of low priority if the driver grants that, so that drawing the user interface comes first.
  Result<Handle<cl_command_queue>> create_queue() const;
  Result<Handle<cl_mem>> create_buffer(size_t bytes, cl_mem_flags flags);
  Result<Handle<cl_mem>> create_sub_buffer(cl_mem parent, const cl_buffer_region& region);
  /// A read-only image over the buffer, with four 32-bit integers in a texel.
  Result<Handle<cl_mem>> create_image(cl_mem buffer, size_t bytes) const;
  /// A buffer that kernels only read.
  Result<Handle<cl_mem>> upload(const void* values, size_t bytes);
  /// Fails as unsupported if the driver would have to copy.
  Result<Handle<cl_mem>> import_memory(const ExternalMemory& memory);

  /// Changes whenever a buffer is created. A new buffer may get the handle of a released one, so two equal handles mean
  /// the same memory only if this has not changed in between.
  uint32_t buffer_epoch() const { return buffer_epoch_.load(std::memory_order_relaxed); }

 private:
  Status check_size(size_t bytes) const;
  Result<Handle<cl_mem>> create_buffer(size_t bytes, cl_mem_flags flags, void* values);

  OpenClApi api_;
  FoundDevice found_;
  Traits traits_;
  Handle<cl_context> context_;
  Clblast clblast_;
  std::atomic<uint32_t> buffer_epoch_ = 0;
};

}  // namespace tandem::opencl
