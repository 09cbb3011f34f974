// Operators whose every output element comes from many elements of the input.

#include <cmath>

#include "core/ops/binary.h"
#include "core/ops/l2_normalize.h"
#include "core/ops/min_max.h"
#include "core/ops/pool.h"
#include "core/ops/quantize.h"
#include "core/ops/reduce.h"
#include "core/ops/softmax.h"
#include "runtime/reference/operators.h"

namespace tandem::reference {
namespace {

/// Whether `a` is strictly the better choice for a maximum. Any number is better than NaN.
bool is_above(double a, double b) { return a > b || (std::isnan(b) && !std::isnan(a)); }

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
    if (max_index < 0 || is_above(value, max)) {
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

/// The input's elements that make one output of a Reduce.
struct Members {
  Elements input;
  int64_t first;
  /// With an extent of 1 on the axes that are kept.
  Shape shape;

  int32_t count() const { return static_cast<int32_t>(shape.elements()); }
  int64_t operator[](int32_t i) const { return first + index_of(coordinates_of(i, shape), input.shape()); }
};

int32_t first_extreme(const Members& members, bool largest) {
  const Elements& input = members.input;
  const auto beats = [&](int64_t i, int64_t j) {
    if (is_float(input.info().type)) {
      return largest ? is_above(input.real(i), input.real(j)) : is_above(-input.real(i), -input.real(j));
    }
    return largest ? input.wide_integer(i) > input.wide_integer(j) : input.wide_integer(i) < input.wide_integer(j);
  };
  int32_t best = 0;
  for (int32_t i = 1; i < members.count(); ++i) {
    if (beats(members[i], members[best])) best = i;
  }
  return best;
}

float reduce_reals(ReduceKind kind, const Members& members) {
  if (kind == ReduceKind::maximum || kind == ReduceKind::minimum) {
    if (members.count() == 0) return kind == ReduceKind::maximum ? -INFINITY : INFINITY;
    return members.input.real(members[first_extreme(members, kind == ReduceKind::maximum)]);
  }
  double total = kind == ReduceKind::product ? 1 : 0;
  for (int32_t i = 0; i < members.count(); ++i) {
    const float x = members.input.real(members[i]);
    total = kind == ReduceKind::product ? total * x : total + x;
  }
  return static_cast<float>(kind == ReduceKind::mean ? total / members.count() : total);
}

int64_t multiply_quantized(const Members& members, const Operation& operation) {
  QuantizedProduct product = quantized_product_of(operation);
  for (int32_t i = 0; i < members.count(); ++i) {
    product.multiply(members.input.integer(members[i]) - operation.input().quantization.zero_point());
  }
  const IntRange range = range_of(operation.output().type);
  return std::clamp<int64_t>(int64_t{product.rounded()} + operation.output().quantization.zero_point(), range.min,
                             range.max);
}

int64_t reduce_integers(ReduceKind kind, const Members& members, const Operation& operation) {
  const TensorInfo& info = operation.input();
  if (kind == ReduceKind::product && is_quantized(info)) return multiply_quantized(members, operation);
  const IntegerReduce reduce = integer_reduce_of(kind, info.type);
  int64_t total = reduce.start;
  for (int32_t i = 0; i < members.count(); ++i) {
    total = combine_integers(reduce.kind, Overflow::wrap, total, members.input.wide_integer(members[i]));
  }
  const int32_t divisor = kind == ReduceKind::mean ? std::max(members.count(), 1) : 1;
  if (!is_quantized(info) && (kind != ReduceKind::mean || size_of(info.type) > 2)) return total / divisor;
  total -= int64_t{info.quantization.zero_point()} * (reduce.kind == BinaryKind::add ? members.count() : 1);
  return requantize_mean(requantization_of(info, operation.output()), static_cast<double>(total), divisor);
}

void softmax_reals(const Softmax& op, const Elements& input, const Elements& output, Indices row, double max) {
  const auto exponent = [&](int64_t index) { return op.beta * (input.real(index) - max); };
  double sum = 0;
  for (const int64_t index : row) sum += std::exp(exponent(index));
  for (const int64_t index : row) {
    output.set_real(index,
                    static_cast<float>(op.log ? exponent(index) - std::log(sum) : std::exp(exponent(index)) / sum));
  }
}

void softmax_integers(const QuantizedSoftmax& softmax, bool log, const Elements& input, const Elements& output,
                      Indices row, int32_t max) {
  int64_t sum = 0;
  for (const int64_t index : row) sum += softmax.exponential(max - input.integer(index));
  const IntRange range = range_of(output.info().type);
  const Requantization requantize{0, softmax.row_multiplier(sum), softmax.zero_point, range};
  const int64_t logarithm = softmax.row_logarithm(sum);
  for (const int64_t index : row) {
    const int32_t distance = max - input.integer(index);
    const int64_t below = (rescale(distance, softmax.distance_steps) + logarithm + 128) >> 8;
    output.set_integer(index, log ? std::max<int64_t>(softmax.zero_point - below, range.min)
                                  : requantize(softmax.exponential(distance)));
  }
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
  for (const int64_t index : task.share()) {
    const Members members{input, index_of(coordinates_of(index, kept), input.shape()), reduced};
    if (gives_index(op.kind)) {
      output.set_integer(index, first_extreme(members, op.kind == ReduceKind::arg_max));
    } else if (is_float(input.info().type)) {
      output.set_real(index, reduce_reals(op.kind, members));
    } else {
      output.set_integer(index, reduce_integers(op.kind, members, task.operation()));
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
      softmax_reals(op, input, task.output(), indices, values.max);
    } else {
      softmax_integers(quantized, op.log, input, task.output(), indices, input.integer(values.max_index));
    }
  }
}

void compute(const L2Normalize& /*op*/, const Task& task) {
  const Elements input = task.input();
  const Elements output = task.output();
  const int64_t length = input.shape()[-1];
  for (const int64_t row : task.rows()) {
    const Indices indices(row * length, (row + 1) * length);
    Summary values;
    for (const int64_t index : indices) values.include(input, index);
    if (is_float(input.info().type)) {
      const double norm = std::max<double>(std::sqrt(values.sum_of_squares), kSmallestNorm);
      for (const int64_t index : indices) output.set_real(index, static_cast<float>(input.real(index) / norm));
    } else {
      Requantization requantize = normalization_of(task.operation());
      requantize.multiplier = divided_by_root(requantize.multiplier, static_cast<int64_t>(values.sum_of_squares));
      for (const int64_t index : indices) output.set_integer(index, requantize(input.integer(index)));
    }
  }
}

void compute(const MinMax& /*op*/, const Task& task) {
  const Elements input = task.input();
  const int64_t size = item_size(input.shape());
  for (const int64_t item : task.rows()) {
    float min = NAN, max = NAN;
    for (const int64_t index : Indices(item * size, (item + 1) * size)) {
      min = combine_reals(BinaryKind::minimum, min, input.real(index));
      max = combine_reals(BinaryKind::maximum, max, input.real(index));
    }
    task.output().set_real(2 * item, min);
    task.output().set_real(2 * item + 1, max);
  }
}

}  // namespace tandem::reference
