#pragma once

// The Buffer and the Stream of core/backend.h on OpenCL. On this backend, a Binding's memory is a cl_mem.

#include <array>

#include "core/backend.h"
#include "runtime/opencl/driver/device.h"

namespace tandem::opencl {

inline cl_mem memory_of(const Binding& binding) { return static_cast<cl_mem>(binding.memory); }

Result<std::unique_ptr<Buffer>> allocate_buffer(Device& device, size_t bytes, MemoryKind kind);
Result<std::unique_ptr<Buffer>> import_buffer(Device& device, const ExternalMemory& external);

/// An in-order command queue.
///
/// clFinish may succeed although a command was terminated. So each wait also reads the status of the last command,
/// which drivers set to an error if an earlier one failed, and checks for reports from the driver. Launches have no
/// events of their own.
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
  /// The queue, for enqueuing commands. Call it again after each wait, since it notes that there is work to check.
  cl_command_queue handle();

  /// Queues so many work-items along each axis, which are multiples of the work-group's.
  Status launch(cl_kernel kernel, const std::array<size_t, 3>& items, const std::array<size_t, 3>& work_group);

 private:
  /// Makes `event`, which may be null, the last command's.
  void watch(cl_event event);
  /// After a wait: whether all that was queued before it completed.
  Status check_completion();

  const Device& device_;
  Handle<cl_command_queue> queue_;
  int32_t unflushed_ = 0;
  /// Whether anything has been queued since the last wait, and report_count() before the first of it.
  bool is_busy_ = false;
  uint32_t reports_ = 0;
  /// Null unless the last command has one.
  Handle<cl_event> last_;
};

}  // namespace tandem::opencl
