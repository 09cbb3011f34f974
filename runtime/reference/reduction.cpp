// Operators whose every output element comes from many elements of the input.

#include <cmath>

#include "core/ops/min_max.h"
#include "core/ops/pool.h"
#include "core/ops/quantize.h"
#include "core/ops/reduce.h"
#include "core/ops/softmax.h"
#include "runtime/reference/operators.h"

namespace tandem::reference {
namespace {

/// Of some input values, each less its zero point. Doubles hold the integer ones exactly.
struct Summary {
  double sum = 0;
  double sum_of_squares = 0;
  double max = 0;
  /// The index of the first maximum.
  int64_t max_index = -1;

  void include(const Elements& input, int64_t index) {
    const TensorInfo& info = input.info();
    const double value =
        is_float(info.type) ? input.real(index) : input.integer(index) - info.quantization.zero_point();
    sum += value;
    sum_of_squares += value * value;
    if (max_index < 0 || value > max) {
      max = value;
      max_index = index;
    }
  }
};

/// `total` is a sum of n values, each less its zero point.
int32_t requantize_mean(Requantization requantize, double total, int32_t n) {
  requantize.input_zero_point = 0;
  requantize.multiplier = divided(requantize.multiplier, n);
  return requantize(static_cast<int32_t>(total));
}

float pool_reals(const Pool& op, const Summary& window, double n) {
  const double value = op.kind == PoolKind::max       ? window.max
                       : op.kind == PoolKind::average ? window.sum / n
                                                      : std::sqrt(window.sum_of_squares / n);
  return activate(static_cast<float>(value), op.activation);
}

int64_t pool_integers(const Pool& op, const Summary& window, double n, const TensorInfo& input,
                      const TensorInfo& output) {
  const Requantization requantize = requantization_of(input, output, op.activation);
  if (op.kind == PoolKind::max) return requantize_mean(requantize, window.max, 1);
  if (!same_quantization(input, output)) return requantize_mean(requantize, window.sum, static_cast<int32_t>(n));
  const int64_t average = std::llround((window.sum + n * requantize.input_zero_point) / n);
  return std::clamp<int64_t>(average, requantize.range.min, requantize.range.max);
}

void softmax_reals(float beta, const Elements& input, const Elements& output, Indices row, double max) {
  const auto exponential = [&](int64_t index) { return std::exp(beta * (input.real(index) - max)); };
  double sum = 0;
  for (const int64_t index : row) sum += exponential(index);
  for (const int64_t index : row) output.set_real(index, static_cast<float>(exponential(index) / sum));
}

void softmax_integers(const QuantizedSoftmax& softmax, const Elements& input, const Elements& output, Indices row,
                      int32_t max) {
  const auto exponential = [&](int64_t index) { return softmax.exponentials[max - input.integer(index)]; };
  int64_t sum = 0;
  for (const int64_t index : row) sum += exponential(index);
  const Requantization requantize{0, softmax.row_multiplier(sum), softmax.zero_point, range_of(output.info().type)};
  for (const int64_t index : row) output.set_integer(index, requantize(exponential(index)));
}

}  // namespace

void compute(const Pool& op, const Task& task) {
  const Pooling pool = pooling_of(task.operation());
  const Elements input = task.input();
  const Elements output = task.output();
  const Shape input_shape{pool.batch, pool.depth.input, pool.height.input, pool.width.input, pool.channels};
  const Shape output_shape{pool.batch, pool.depth.output, pool.height.output, pool.width.output, pool.channels};
  for (const int64_t index : task.share()) {
    const Coordinates at = coordinates_of(index, output_shape);
    const PoolSpan depth = pool.span(pool.depth, at[1]);
    const PoolSpan height = pool.span(pool.height, at[2]);
    const PoolSpan width = pool.span(pool.width, at[3]);
    Summary window;
    for (int32_t z = depth.begin; z < depth.end; ++z) {
      for (int32_t y = height.begin; y < height.end; ++y) {
        for (int32_t x = width.begin; x < width.end; ++x)
          window.include(input, index_of({at[0], z, y, x, at[4]}, input_shape));
      }
    }
    const double n = static_cast<double>(depth.divisor) * height.divisor * width.divisor;
    if (is_float(input.info().type)) {
      output.set_real(index, pool_reals(op, window, n));
    } else {
      output.set_integer(index, pool_integers(op, window, n, input.info(), output.info()));
    }
    if (op.indices) task.output(1).set_integer(index, window.max_index % (pool.planes * pool.item_size()));
  }
}

void compute(const Reduce& op, const Task& task) {
  const Elements input = task.input();
  const Elements output = task.output();
  // Each has an extent of 1 on the other's axes, so that their coordinates add up to the input's.
  Shape kept = input.shape();
  Shape reduced = input.shape();
  for (int axis = 0; axis < kept.rank(); ++axis) ((op.axes >> axis & 1) != 0 ? kept : reduced)[axis] = 1;
  const auto n = static_cast<int32_t>(reduced.elements());
  for (const int64_t index : task.share()) {
    const int64_t first = index_of(coordinates_of(index, kept), input.shape());
    Summary values;
    for (int32_t i = 0; i < n; ++i) values.include(input, first + index_of(coordinates_of(i, reduced), input.shape()));
    if (is_float(input.info().type)) {
      output.set_real(index, static_cast<float>(values.sum / n));
    } else {
      output.set_integer(index, requantize_mean(requantization_of(input.info(), output.info()), values.sum, n));
    }
  }
}

void compute(const Softmax& op, const Task& task) {
  const Elements input = task.input();
  const int64_t length = input.shape()[-1];
  const QuantizedSoftmax quantized = quantized_softmax_of(task.operation());
  for (const int64_t row : task.rows()) {
    const Indices indices(row * length, (row + 1) * length);
    Summary values;
    for (const int64_t index : indices) values.include(input, index);
    if (is_float(input.info().type)) {
      softmax_reals(op.beta, input, task.output(), indices, values.max);
    } else {
      softmax_integers(quantized, input, task.output(), indices, input.integer(values.max_index));
    }
  }
}

void compute(const MinMax& /*op*/, const Task& task) {
  const Elements input = task.input();
  const int64_t size = item_size(input.shape());
  for (const int64_t item : task.rows()) {
    const auto [min, max] = std::minmax_element(input.as<float>() + item * size, input.as<float>() + (item + 1) * size);
    task.output().set_real(2 * item, *min);
    task.output().set_real(2 * item + 1, *max);
  }
}

}  // namespace tandem::reference
