#include "tools/command/values.h"

#include "core/half.h"
#include "core/quantization.h"

namespace tandem::command {
namespace {

double stored_at(const Tensor& tensor, size_t index) {
  switch (tensor.info().type) {
    case DataType::f32: return tensor.data<float>()[index];
    case DataType::f16: return half_to_float(tensor.data<uint16_t>()[index]);
    case DataType::i8: return tensor.data<int8_t>()[index];
    case DataType::i16: return tensor.data<int16_t>()[index];
    case DataType::i32: return tensor.data<int32_t>()[index];
    case DataType::i64: return static_cast<double>(tensor.data<int64_t>()[index]);
    default: return tensor.data<uint8_t>()[index];
  }
}

}  // namespace

double real_at(const Tensor& tensor, size_t index) {
  const Quantization& quantization = tensor.info().quantization;
  const double stored = stored_at(tensor, index);
  return quantization.is_per_channel() ? stored : quantization.scale() * (stored - quantization.zero_point());
}

void set_real(const Tensor& tensor, size_t index, float real) {
  const TensorInfo& info = tensor.info();
  switch (info.type) {
    case DataType::f32: tensor.data<float>()[index] = real; break;
    case DataType::f16: tensor.data<uint16_t>()[index] = float_to_half(real); break;
    case DataType::i16: tensor.data<int16_t>()[index] = static_cast<int16_t>(quantize_value(real, info)); break;
    case DataType::i32: tensor.data<int32_t>()[index] = quantize_value(real, info); break;
    case DataType::i64: tensor.data<int64_t>()[index] = quantize_value(real, info); break;
    default: tensor.data<uint8_t>()[index] = static_cast<uint8_t>(quantize_value(real, info));
  }
}

}  // namespace tandem::command
