#include "runtime/reference/task.h"

#include <cstring>

#include "core/half.h"
#include "runtime/host_backend.h"

namespace tandem::reference {

int32_t Elements::integer(int64_t index) const {
  switch (info_->type) {
    case DataType::i8: return as<int8_t>()[index];
    case DataType::i16: return as<int16_t>()[index];
    case DataType::i32: return as<int32_t>()[index];
    default: return as<uint8_t>()[index];
  }
}

int64_t Elements::wide_integer(int64_t index) const {
  return info_->type == DataType::i64 ? as<int64_t>()[index] : integer(index);
}

void Elements::set_integer(int64_t index, int64_t value) const {
  switch (info_->type) {
    case DataType::i16: as<int16_t>()[index] = static_cast<int16_t>(value); break;
    case DataType::i32: as<int32_t>()[index] = static_cast<int32_t>(value); break;
    case DataType::i64: as<int64_t>()[index] = value; break;
    default: as<uint8_t>()[index] = static_cast<uint8_t>(value); break;
  }
}

float Elements::real(int64_t index) const {
  return info_->type == DataType::f16 ? half_to_float(as<uint16_t>()[index]) : as<float>()[index];
}

void Elements::set_real(int64_t index, float value) const {
  if (info_->type == DataType::f16) {
    as<uint16_t>()[index] = float_to_half(value);
  } else {
    as<float>()[index] = value;
  }
}

void Elements::set(int64_t index, const Elements& from, int64_t from_index) const {
  const size_t size = size_of(info_->type);
  std::memmove(as<std::byte>() + index * size, from.as<std::byte>() + from_index * size, size);
}

Elements Task::input(size_t index) const {
  void* constant = const_cast<void*>(operation_.constant(index));
  return {operation_.input(index), constant != nullptr ? constant : host_address(bindings_.inputs[index])};
}

Elements Task::output(size_t index) const { return {operation_.output(index), host_address(bindings_.outputs[index])}; }

Indices Task::share(int64_t unit) const {
  const int64_t row = operation_.output().shape.elements() / output_rows(operation_) / unit;
  return {rows_.begin * row, rows_.end * row};
}

Coordinates coordinates_of(int64_t index, const Shape& shape) {
  Coordinates coordinates{};
  auto rest = static_cast<int32_t>(index);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return coordinates;
}

int64_t index_of(const Coordinates& coordinates, const Shape& shape) {
  int64_t index = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) index = index * shape[axis] + coordinates[axis];
  return index;
}

}  // namespace tandem::reference
