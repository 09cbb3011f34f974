// Operators whose every output element comes from one element of each input.

#include <cstring>

#include "core/ops/binary.h"
#include "core/ops/min_max.h"
#include "core/ops/quantize.h"
#include "runtime/reference/operators.h"

namespace tandem::reference {
namespace {

template <class T>
T combine(BinaryKind kind, T a, T b) {
  return kind == BinaryKind::add ? a + b : kind == BinaryKind::subtract ? a - b : a * b;
}

int64_t saturate(int64_t value, IntRange range) { return std::clamp<int64_t>(value, range.min, range.max); }

int64_t wrap(int64_t value, IntRange range) {
  const int64_t values = int64_t{range.max} - range.min + 1;
  return ((value - range.min) & (values - 1)) + range.min;
}

int32_t combine_quantized(BinaryKind kind, const QuantizedBinary& q, int32_t a, int32_t b) {
  a -= q.a_zero_point;
  b -= q.b_zero_point;
  if (kind != BinaryKind::multiply) {
    a = rescale(a << q.left_shift, q.a);
    b = rescale(b << q.left_shift, q.b);
  }
  return Requantization{0, q.output, q.output_zero_point, q.range}(combine(kind, a, b));
}

/// The element of an input that broadcasts to this place in an output of this rank.
int64_t broadcast_index(const Coordinates& at, int rank, const Shape& input) {
  Coordinates own{};
  for (int axis = 0; axis < input.rank(); ++axis) own[axis] = input[axis] == 1 ? 0 : at[axis + rank - input.rank()];
  return index_of(own, input);
}

void move_element(const Elements& from, int64_t from_index, const Elements& to, int64_t to_index) {
  const size_t size = size_of(from.info().type);
  std::memmove(to.as<std::byte>() + to_index * size, from.as<std::byte>() + from_index * size, size);
}

struct Bounds {
  float min, max;
};

Bounds bounds_for(const Task& task, int64_t index) {
  const int64_t item = index / item_size(task.input().shape());
  return {task.input(1).real(2 * item), task.input(1).real(2 * item + 1)};
}

}  // namespace

void compute(const Binary& op, const Task& task) {
  const Elements a = task.input(0);
  const Elements b = task.input(1);
  const Elements output = task.output();
  const QuantizedBinary quantized = quantized_binary_of(task.operation());
  const IntRange type = range_of(output.info().type);
  for (const int64_t index : task.share()) {
    const Coordinates at = coordinates_of(index, output.shape());
    const int64_t i = broadcast_index(at, output.shape().rank(), a.shape());
    const int64_t j = broadcast_index(at, output.shape().rank(), b.shape());
    if (is_float(output.info().type)) {
      output.set_real(index, activate(combine(op.kind, a.real(i), b.real(j)), op.activation));
    } else if (is_quantized(output.info())) {
      output.set_integer(index, combine_quantized(op.kind, quantized, a.integer(i), b.integer(j)));
    } else {
      const auto exact = combine<int64_t>(op.kind, a.integer(i), b.integer(j));
      output.set_integer(index, saturate(op.overflow == Overflow::wrap ? wrap(exact, type) : exact, quantized.range));
    }
  }
}

void compute(const Reshape& /*op*/, const Task& task) {
  for (const int64_t index : task.share()) move_element(task.input(), index, task.output(), index);
}

void compute(const Permute& op, const Task& task) {
  const Elements input = task.input();
  const Elements output = task.output();
  for (const int64_t index : task.share()) {
    const Coordinates to = coordinates_of(index, output.shape());
    Coordinates from{};
    for (int axis = 0; axis < output.shape().rank(); ++axis) from[op.order[axis]] = to[axis];
    move_element(input, index_of(from, input.shape()), output, index);
  }
}

void compute(const Quantize& /*op*/, const Task& task) {
  const Elements input = task.input();
  const Elements output = task.output();
  const Requantization requantize = requantization_of(input.info(), output.info());
  for (const int64_t index : task.share()) {
    output.set_integer(index, is_float(input.info().type) ? quantize_value(input.real(index), output.info())
                                                          : requantize(input.integer(index)));
  }
}

void compute(const Dequantize& /*op*/, const Task& task) {
  const Elements input = task.input();
  const Elements output = task.output();
  const Quantization& q = input.info().quantization;
  for (const int64_t index : task.share()) {
    const float scale = q.scale(q.is_per_channel() ? coordinates_of(index, input.shape())[q.axis()] : 0);
    output.set_real(index, q ? static_cast<float>(input.integer(index) - q.zero_point()) * scale : input.real(index));
  }
}

void compute(const OutputStage& /*op*/, const Task& task) {
  const Elements input = task.input();
  const Requantization requantize = output_stage_of(task.operation());
  for (const int64_t index : task.share()) {
    const int64_t bias = task.operation().has_input(1) ? task.input(1).integer(index % input.shape()[-1]) : 0;
    const int64_t sum = saturate(input.integer(index) + bias, range_of(DataType::i32));
    task.output().set_integer(index, requantize(static_cast<int32_t>(sum)));
  }
}

void compute(const QuantizeMinMax& /*op*/, const Task& task) {
  for (const int64_t index : task.share()) {
    const auto [min, max] = bounds_for(task, index);
    const float level = max > min ? (task.input().real(index) - min) * (256 / (max - min)) : 0;
    task.output().set_integer(index, level > 0 ? static_cast<int32_t>(std::min(level, 255.0F)) : 0);
  }
}

void compute(const DequantizeMinMax& /*op*/, const Task& task) {
  for (const int64_t index : task.share()) {
    const auto [min, max] = bounds_for(task, index);
    task.output().set_real(index, min + static_cast<float>(task.input().integer(index)) * ((max - min) / 255));
  }
}

}  // namespace tandem::reference
