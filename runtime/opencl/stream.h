#pragma once

// The backend's buffers and streams. A Binding's memory is a cl_mem.

#include "core/backend.h"
#include "runtime/opencl/device.h"

namespace tandem::opencl {

inline cl_mem memory_of(const Binding& binding) { return static_cast<cl_mem>(binding.memory); }

Result<std::unique_ptr<Buffer>> allocate_buffer(Device& device, size_t bytes, MemoryKind kind);
Result<std::unique_ptr<Buffer>> import_buffer(Device& device, const ExternalMemory& external);

class Queue final : public Stream {
 public:
  static Result<std::unique_ptr<Queue>> open(const Device& device);
  Queue(const Device& device, Handle<cl_command_queue> queue) : device_(device), queue_(std::move(queue)) {}
  /// Waits, since pending reads and writes refer to the caller's memory.
  ~Queue() override;

  Status write(const void* from, Binding to, size_t bytes) override;
  Status read(Binding from, void* to, size_t bytes) override;
  Result<std::byte*> map(Buffer& buffer, Access access) override;
  Status unmap(Buffer& buffer, std::byte* mapped) override;
  Status flush() override;
  Status finish() override;

  const Device& device() const { return device_; }
  cl_command_queue handle() const { return queue_.get(); }

  /// Queues `items` work-items in one dimension, a multiple of `work_group`.
  Status launch(cl_kernel kernel, size_t items, size_t work_group);

 private:
  const Device& device_;
  Handle<cl_command_queue> queue_;
  int32_t unflushed_ = 0;
};

}  // namespace tandem::opencl
