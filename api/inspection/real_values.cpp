#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/half.h"
#include "core/quantization.h"
#include "runtime/boundary.h"
#include "tandem/inspection.h"

namespace tandem {
namespace {

Status check_count(const Tensor& tensor, size_t count) {
  const TensorInfo& info = tensor.info();
  if (info.type == DataType::none) return invalid("the tensor is empty");
  if (!tensor.is_dense()) return invalid("the tensor must be dense");
  const int64_t held = info.shape.elements() * (info.type == DataType::c64 ? 2 : 1);
  return count <= static_cast<size_t>(held) ? Status() : invalid(info, " does not have ", count, " values");
}

/// The scale and zero point of one element, which are 1 and 0 if the tensor is not quantized.
Quantization quantization_at(const TensorInfo& info, size_t index) {
  const Quantization& all = info.quantization;
  if (!all.is_per_channel()) return all;
  const auto inner = static_cast<size_t>(info.shape.elements(all.axis() + 1, info.shape.rank()));
  return {all.scale(index / inner % all.scales().size()), 0};
}

double stored_at(const Tensor& tensor, size_t index) {
  switch (tensor.info().type) {
    case DataType::c64:
    case DataType::f32: return tensor.data<float>()[index];
    case DataType::f16: return half_to_float(tensor.data<uint16_t>()[index]);
    case DataType::i8: return tensor.data<int8_t>()[index];
    case DataType::i16: return tensor.data<int16_t>()[index];
    case DataType::i32: return tensor.data<int32_t>()[index];
    case DataType::i64: return static_cast<double>(tensor.data<int64_t>()[index]);
    default: return tensor.data<uint8_t>()[index];
  }
}

int64_t nearest_int64(double value) {
  if (std::isnan(value)) return 0;
  return value >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(std::round(std::max(value, -0x1p63)));
}

void store_at(const Tensor& tensor, size_t index, float real) {
  const TensorInfo info{tensor.info().type, {}, quantization_at(tensor.info(), index)};
  switch (info.type) {
    case DataType::c64:
    case DataType::f32: tensor.data<float>()[index] = real; break;
    case DataType::f16: tensor.data<uint16_t>()[index] = float_to_half(real); break;
    case DataType::i16: tensor.data<int16_t>()[index] = static_cast<int16_t>(quantize_value(real, info)); break;
    case DataType::i32: tensor.data<int32_t>()[index] = quantize_value(real, info); break;
    case DataType::i64:
      tensor.data<int64_t>()[index] =
          nearest_int64(double{real} / info.quantization.scale() + info.quantization.zero_point());
      break;
    default: tensor.data<uint8_t>()[index] = static_cast<uint8_t>(quantize_value(real, info));
  }
}

}  // namespace

Status read_real_values(const Tensor& tensor, std::span<double> values) {
  TANDEM_TRY(without_exceptions([&] { return check_count(tensor, values.size()); }));
  for (size_t i = 0; i < values.size(); ++i) {
    const Quantization quantization = quantization_at(tensor.info(), i);
    values[i] = quantization.scale() * (stored_at(tensor, i) - quantization.zero_point());
  }
  return {};
}

Status write_real_values(const Tensor& tensor, std::span<const float> values) {
  TANDEM_TRY(without_exceptions([&] { return check_count(tensor, values.size()); }));
  for (size_t i = 0; i < values.size(); ++i) store_at(tensor, i, values[i]);
  return {};
}

}  // namespace tandem
