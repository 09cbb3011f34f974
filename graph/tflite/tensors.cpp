#include "graph/tflite/tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "graph/tflite/sparse.h"

namespace tandem::tflite {
namespace {

constexpr size_t kLongestText = 4096;

Result<DataType> type_of(TensorType type) {
  switch (type) {
    case TensorType::FLOAT32: return DataType::f32;
    case TensorType::FLOAT16: return DataType::f16;
    case TensorType::UINT8: return DataType::u8;
    case TensorType::INT8: return DataType::i8;
    case TensorType::INT16: return DataType::i16;
    case TensorType::INT32: return DataType::i32;
    case TensorType::INT64: return DataType::i64;
    case TensorType::COMPLEX64: return DataType::c64;
    case TensorType::BOOL: return DataType::boolean;
    default: break;
  }
  const std::string_view name = EnumNameTensorType(type);
  if (name.empty()) return invalid("there is no type ", static_cast<int>(type));
  return unsupported("the type ", name, " is not supported");
}

/// The verifier allows a vector of int64 to be aligned to only 4 bytes.
int64_t zero_point_at(const QuantizationEntry& entry, uint32_t index) {
  int64_t value = 0;
  if (index < length_of(entry.zero_point())) {
    std::memcpy(&value, entry.zero_point()->Data() + index * sizeof value, sizeof value);
  }
  return value;
}

Result<Quantization> read_quantization(const QuantizationEntry& entry, const Shape& shape) {
  if (entry.details_type() != 0) return unsupported("custom and blockwise quantization are not supported");
  const uint32_t channels = length_of(entry.scale());
  if (channels == 0) return Quantization();
  if (channels == 1) {
    const float scale = entry.scale()->Get(0);
    const int64_t zero_point = zero_point_at(entry, 0);
    if (!std::in_range<int32_t>(zero_point)) return invalid("the zero point ", zero_point, " is out of range");
    return scale == 0 && zero_point == 0 ? Quantization() : Quantization(scale, static_cast<int32_t>(zero_point));
  }
  for (uint32_t channel = 0; channel < channels; ++channel) {
    if (zero_point_at(entry, channel) != 0)
      return unsupported("a tensor with a scale for each channel needs zero points of 0");
  }
  // Some converters give a depthwise bias its filter's axis.
  const int axis = shape.rank() == 1 && entry.quantized_dimension() > 0 ? 0 : entry.quantized_dimension();
  return Quantization::per_channel({entry.scale()->begin(), entry.scale()->end()}, axis);
}

}  // namespace

std::string_view text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()).substr(0, kLongestText) : std::string_view();
}

Result<std::span<const std::byte>> stored_bytes(const FileBytes& file, const flatbuffers::Vector<uint8_t>* inside,
                                                uint64_t offset, uint64_t size) {
  if (length_of(inside) > 0) return std::as_bytes(std::span(inside->data(), inside->size()));
  if (offset <= 1) return std::span<const std::byte>();
  if (offset > file.bytes.size() || size > file.bytes.size() - offset) {
    return invalid("its data lies past the end of the file, which may be truncated");
  }
  return file.bytes.subspan(static_cast<size_t>(offset), static_cast<size_t>(size));
}

Result<TensorInfo> read_info(const TensorEntry& tensor) {
  if (tensor.external_buffer() != 0) return unsupported("data in other files is not supported");
  TensorInfo info;
  TANDEM_ASSIGN(info.type, type_of(tensor.type()));
  for (uint32_t axis = 0; axis < length_of(tensor.shape()) && !info.shape.too_long(); ++axis) {
    info.shape.push_back(tensor.shape()->Get(axis));
  }
  // Converters leave ranges and scales on float tensors, where they mean nothing.
  if (tensor.quantization() != nullptr && is_integer(info.type)) {
    TANDEM_ASSIGN(info.quantization, read_quantization(*tensor.quantization(), info.shape));
  }
  return info;
}

Result<Operand> read_constant(const FileBytes& file, const ModelFile& model, const TensorEntry& tensor) {
  TANDEM_ASSIGN(Operand operand, read_info(tensor));
  TANDEM_TRY(validate(operand.info));
  std::span<const std::byte> bytes;
  if (tensor.buffer() < length_of(model.buffers())) {
    const BufferEntry& buffer = *model.buffers()->Get(tensor.buffer());
    TANDEM_ASSIGN(bytes, stored_bytes(file, buffer.data(), buffer.offset(), buffer.size()));
  } else if (tensor.buffer() != 0) {
    return invalid("there is no buffer ", tensor.buffer());
  }
  if (operand.info.type == DataType::boolean &&
      std::ranges::any_of(bytes, [](std::byte b) { return b > std::byte{1}; })) {
    return invalid("it holds a bool that is neither 0 nor 1");
  }
  if (tensor.sparsity() != nullptr) return densify(operand.info, *tensor.sparsity(), bytes);
  if (bytes.empty() && operand.info.bytes() > 0) return operand;
  if (bytes.size() != operand.info.bytes()) {
    return invalid(operand.info, " needs ", operand.info.bytes(), " bytes, but its buffer has ", bytes.size());
  }
  TANDEM_ASSIGN(const FileBytes values, hold_bytes(bytes, file.owner, size_of(operand.info.type)));
  operand.values = {values.owner, values.bytes.data()};
  return operand;
}

}  // namespace tandem::tflite
