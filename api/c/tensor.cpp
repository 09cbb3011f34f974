#include "api/c/conversions.h"

using namespace tandem;
using namespace tandem::c_api;

tandem_status tandem_tensor_allocate(const tandem_tensor_info* info, tandem_tensor** tensor) {
  return create(tensor, TANDEM_NEEDS(info), [&]() -> Result<Tensor> {
    TANDEM_ASSIGN(const TensorInfo& converted, info_from(*info));
    return Tensor::allocate(converted);
  });
}

tandem_status tandem_tensor_wrap(const tandem_tensor_info* info, void* data, const size_t* strides, size_t stride_count,
                                 tandem_tensor** tensor) {
  return create(tensor, TANDEM_NEEDS(info), [&]() -> Result<Tensor> {
    TANDEM_TRY(check_array("strides", strides, stride_count));
    return wrap(*info, data, {strides, stride_count});
  });
}

void tandem_tensor_destroy(tandem_tensor* tensor) { delete tensor; }

tandem_status tandem_tensor_get_info(const tandem_tensor* tensor, tandem_tensor_info* info) {
  return call(TANDEM_NEEDS(tensor, info), [&] {
    *info = to_c(tensor->value.info());
    return Status();
  });
}

void* tandem_tensor_data(const tandem_tensor* tensor) { return tensor != nullptr ? tensor->value.data() : nullptr; }
size_t tandem_tensor_bytes(const tandem_tensor* tensor) { return tensor != nullptr ? tensor->value.info().bytes() : 0; }

tandem_status tandem_shared_memory_from_host(const tandem_context* context, void* data, size_t bytes,
                                             tandem_shared_memory** memory) {
  return create(memory, TANDEM_NEEDS(context), [&] { return SharedMemory::from_host(context->value, data, bytes); });
}

tandem_status tandem_shared_memory_from_dma_buf(const tandem_context* context, int descriptor,
                                                tandem_shared_memory** memory) {
  return create(memory, TANDEM_NEEDS(context), [&] { return SharedMemory::from_dma_buf(context->value, descriptor); });
}

tandem_status tandem_shared_memory_from_hardware_buffer(const tandem_context* context, AHardwareBuffer* buffer,
                                                        tandem_shared_memory** memory) {
  return create(memory, TANDEM_NEEDS(context, buffer),
                [&] { return SharedMemory::from_hardware_buffer(context->value, buffer); });
}

void tandem_shared_memory_destroy(tandem_shared_memory* memory) { delete memory; }

void* tandem_shared_memory_data(const tandem_shared_memory* memory) {
  return memory != nullptr ? memory->value.data() : nullptr;
}

size_t tandem_shared_memory_size(const tandem_shared_memory* memory) {
  return memory != nullptr ? memory->value.size() : 0;
}
