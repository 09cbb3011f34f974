#include "runtime/opencl/driver/stream.h"

#include <algorithm>
#include <utility>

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

/// A clFinish that fails for want of resources need not have waited, and copies may still be using the caller's memory.
/// So it is repeated, though the first result stands.
cl_int wait_for(const Device& device, cl_command_queue queue) {
  constexpr int kMostRepeats = 3;
  const cl_int first = device.api().Finish(queue);
  cl_int error = first;
  for (int i = 0; i < kMostRepeats && error != CL_SUCCESS; ++i) error = device.api().Finish(queue);
  return first;
}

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

Queue::~Queue() {
  if (!driver_is_inherited()) static_cast<void>(wait_for(device_, queue_.get()));
}

cl_command_queue Queue::handle() {
  if (!std::exchange(is_busy_, true)) reports_ = report_count();
  last_.reset();
  return queue_.get();
}

void Queue::watch(cl_event event) { last_ = Handle<cl_event>(event, {device_.api().ReleaseEvent}); }

Status Queue::check_completion() {
  const Handle<cl_event> last = std::move(last_);
  const bool has_report = std::exchange(is_busy_, false) && report_count() != reports_;
  unflushed_ = 0;
  if (has_report) return failure(StatusCode::device_error, "the OpenCL driver reported a fault: ", last_report());
  if (!last) return {};
  cl_int state = CL_COMPLETE;
  TANDEM_TRY(TANDEM_CL(device_.api(), GetEventInfo, last.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state),
                       &state, nullptr));
  if (state >= 0) return {};
  return failure(StatusCode::device_error, "an OpenCL command was terminated with ", describe_error(state));
}

Status Queue::write(const void* from, Binding to, size_t bytes) {
  if (bytes == 0) return {};
  return TANDEM_CL(device_.api(), EnqueueWriteBuffer, handle(), memory_of(to), CL_FALSE, to.offset, bytes, from, 0,
                   nullptr, nullptr);
}

Status Queue::read(Binding from, void* to, size_t bytes) {
  if (bytes == 0) return {};
  cl_event event = nullptr;
  TANDEM_TRY(TANDEM_CL(device_.api(), EnqueueReadBuffer, handle(), memory_of(from), CL_FALSE, from.offset, bytes, to, 0,
                       nullptr, &event));
  watch(event);
  return {};
}

Result<std::byte*> Queue::map(Buffer& buffer, Access access) {
  const cl_map_flags flags = access == Access::read ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
  cl_int error = CL_SUCCESS;
  cl_event event = nullptr;
  auto* const mapped = static_cast<std::byte*>(
      device_.api().EnqueueMapBuffer(handle(), memory_of(buffer.at(0)), CL_TRUE, flags, 0,
                                     std::max<size_t>(buffer.size(), 1), 0, nullptr, &event, &error));
  TANDEM_TRY(check("clEnqueueMapBuffer", error));
  watch(event);
  Status status = check_completion();
  if (status.ok()) return mapped;
  static_cast<void>(unmap(buffer, mapped));
  return status;
}

Status Queue::unmap(Buffer& buffer, std::byte* mapped) {
  return TANDEM_CL(device_.api(), EnqueueUnmapMemObject, handle(), memory_of(buffer.at(0)), mapped, 0, nullptr,
                   nullptr);
}

Status Queue::flush() {
  unflushed_ = 0;
  return TANDEM_CL(device_.api(), Flush, queue_.get());
}

Status Queue::finish() {
  cl_int marked = CL_SUCCESS;
  if (is_busy_ && !last_) {
    cl_event event = nullptr;
    marked = device_.api().EnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event);
    if (marked == CL_SUCCESS) watch(event);
  }
  const cl_int waited = wait_for(device_, queue_.get());
  Status completed = check_completion();
  TANDEM_TRY(check("clFinish", waited));
  TANDEM_TRY(check("clEnqueueMarkerWithWaitList", marked));
  return completed;
}

Status Queue::launch(cl_kernel kernel, const std::array<size_t, 3>& items, const std::array<size_t, 3>& work_group) {
  // NVIDIA's GPUs count no more work-groups than this on the second and third axes, so a longer launch goes in pieces.
  constexpr size_t kMostGroups = 65535;
  const size_t height = kMostGroups * work_group[1], depth = kMostGroups * work_group[2];
  const int32_t interval = device_.traits().flush_interval;
  for (size_t z = 0; z < items[2]; z += depth) {
    for (size_t y = 0; y < items[1]; y += height) {
      const size_t offset[] = {0, y, z};
      const size_t piece[] = {items[0], std::min(items[1] - y, height), std::min(items[2] - z, depth)};
      TANDEM_TRY(TANDEM_CL(device_.api(), EnqueueNDRangeKernel, handle(), kernel, 3, y + z > 0 ? offset : nullptr,
                           piece, work_group.data(), 0, nullptr, nullptr));
      if (interval > 0 && ++unflushed_ >= interval) TANDEM_TRY(flush());
    }
  }
  return {};
}

}  // namespace tandem::opencl
