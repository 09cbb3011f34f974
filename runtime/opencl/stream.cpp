#include "runtime/opencl/stream.h"

#include <algorithm>

namespace tandem::opencl {
namespace {

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(Device& device, Handle<cl_mem> memory, size_t size)
      : device_(device), memory_(std::move(memory)), size_(size) {}

  size_t size() const override { return size_; }
  Binding at(size_t offset) const override { return {.memory = memory_.get(), .offset = offset}; }
  Result<std::unique_ptr<Buffer>> part(size_t offset, size_t bytes) override {
    TANDEM_ASSIGN(Handle<cl_mem> memory, device_.create_sub_buffer(memory_.get(), {offset, bytes}));
    return std::make_unique<DeviceBuffer>(device_, std::move(memory), bytes);
  }

 private:
  Device& device_;
  Handle<cl_mem> memory_;
  size_t size_;
};

}  // namespace

Result<std::unique_ptr<Buffer>> allocate_buffer(Device& device, size_t bytes, MemoryKind kind) {
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (kind == MemoryKind::mappable ? CL_MEM_ALLOC_HOST_PTR : 0);
  TANDEM_ASSIGN(Handle<cl_mem> memory, device.create_buffer(bytes, flags));
  return std::make_unique<DeviceBuffer>(device, std::move(memory), bytes);
}

Result<std::unique_ptr<Buffer>> import_buffer(Device& device, const ExternalMemory& external) {
  TANDEM_ASSIGN(Handle<cl_mem> memory, device.import_memory(external));
  return std::make_unique<DeviceBuffer>(device, std::move(memory), external.bytes);
}

Result<std::unique_ptr<Queue>> Queue::open(const Device& device) {
  TANDEM_ASSIGN(Handle<cl_command_queue> queue, device.create_queue());
  return std::make_unique<Queue>(device, std::move(queue));
}

Queue::~Queue() { device_.api().Finish(queue_.get()); }

Status Queue::write(const void* from, Binding to, size_t bytes) {
  if (bytes == 0) return {};
  return TANDEM_CL(device_.api(), EnqueueWriteBuffer, queue_.get(), memory_of(to), CL_FALSE, to.offset, bytes, from, 0,
                   nullptr, nullptr);
}

Status Queue::read(Binding from, void* to, size_t bytes) {
  if (bytes == 0) return {};
  return TANDEM_CL(device_.api(), EnqueueReadBuffer, queue_.get(), memory_of(from), CL_FALSE, from.offset, bytes, to, 0,
                   nullptr, nullptr);
}

Result<std::byte*> Queue::map(Buffer& buffer, Access access) {
  const cl_map_flags flags = access == Access::read ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
  cl_int error = CL_SUCCESS;
  void* mapped = device_.api().EnqueueMapBuffer(queue_.get(), memory_of(buffer.at(0)), CL_TRUE, flags, 0,
                                                std::max<size_t>(buffer.size(), 1), 0, nullptr, nullptr, &error);
  TANDEM_TRY(check("clEnqueueMapBuffer", error));
  unflushed_ = 0;
  return static_cast<std::byte*>(mapped);
}

Status Queue::unmap(Buffer& buffer, std::byte* mapped) {
  return TANDEM_CL(device_.api(), EnqueueUnmapMemObject, queue_.get(), memory_of(buffer.at(0)), mapped, 0, nullptr,
                   nullptr);
}

Status Queue::flush() {
  unflushed_ = 0;
  return TANDEM_CL(device_.api(), Flush, queue_.get());
}

Status Queue::finish() {
  unflushed_ = 0;
  return TANDEM_CL(device_.api(), Finish, queue_.get());
}

Status Queue::launch(cl_kernel kernel, size_t items, size_t work_group) {
  TANDEM_TRY(TANDEM_CL(device_.api(), EnqueueNDRangeKernel, queue_.get(), kernel, 1, nullptr, &items, &work_group, 0,
                       nullptr, nullptr));
  const int32_t interval = device_.traits().flush_interval;
  return interval > 0 && ++unflushed_ >= interval ? flush() : Status();
}

}  // namespace tandem::opencl
