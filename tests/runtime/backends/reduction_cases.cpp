#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/tensor_info.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {
namespace {

using enum DataType;

constexpr DataType kAveragedTypes[] = {f32, f16, u8, i8, i16};

/// One input, which is sometimes all at one end of its type, and an output that is often quantized differently.
Step averaging_step(Random& random, const Op& op, DataType type, const Shape& shape) {
  Step step{op, {{quantized(random, type, shape)}}};
  Input& input = step.inputs[0];
  if (random.one_in(2)) step.output = quantized(random, type);
  if (!is_float(type) && random.one_in(12)) step.output.quantization = {random.pick({1e-9F, 1e7F}), 0};
  if (!is_float(type) && random.one_in(6))
    input.special = {1.0 * random.pick({range_of(type).min, range_of(type).max})};
  if (is_float(type) && random.one_in(6)) input.interval = {-9, -1};
  if (shape.rank() > 0 && random.one_in(4)) input.resized = grown(shape, random.between(0, shape.rank() - 1), 2);
  return step;
}

Case pool_case(Random& random, DataType type, const Pool& op, const Shape& shape) {
  Step step = averaging_step(random, op, type, shape);
  if (op.indices && random.one_in(2)) {
    // Many ties, some of them with the lowest value there is.
    step.inputs[0].special = {is_float(type) ? -std::numeric_limits<double>::infinity() : range_of(type).min, 1, 2};
    step.inputs[0].interval.reset();
  }
  return {{step},
          concat("window ", describe(op.window), " stride ", describe(op.stride), " padding ", describe(op.padding),
                 op.layout == Layout::channels_first ? " channels first" : "", op.global ? " global" : "",
                 op.ceil ? " ceil" : "", op.exclude_padding ? "" : " counting padding", op.indices ? " indices" : "",
                 " activation ", describe(op.activation))};
}

Case odd_pool_case(Random& random, DataType type, Pool op) {
  op.layout = random.one_in(3) ? Layout::channels_first : Layout::channels_last;
  op.global = random.one_in(8);
  op.ceil = random.one_in(2);
  op.exclude_padding = random.one_in(2);
  op.padding.same = !op.global && random.one_in(3);
  op.activation = any_activation(random);
  const bool planar = op.layout == Layout::channels_first;
  const bool padded = !op.global && !op.padding.same && !random.one_in(3);

  Shape shape{random.between(1, 2)};
  if (planar) shape.push_back(random.between(1, 3));
  const auto add_axis = [&](int32_t Extent::* axis, int32_t& before, int32_t& after, int32_t slack) {
    const int32_t window = op.window.*axis = random.between(1, 4);
    op.stride.*axis = random.between(1, 3);
    before = padded ? random.between(0, window - 1) : 0;
    after = padded ? random.between(0, window - 1) : 0;
    shape.push_back(std::max(op.padding.same ? 1 : window - before - after, 1) + random.between(0, slack));
  };
  if (random.one_in(2)) add_axis(&Extent::depth, op.padding.front, op.padding.back, 2);
  add_axis(&Extent::height, op.padding.top, op.padding.bottom, 4);
  add_axis(&Extent::width, op.padding.left, op.padding.right, planar ? 90 : 5);
  if (!planar) shape.push_back(edgy_size(random));
  return pool_case(random, type, op, shape);
}

void add_pool_cases(Random& random, DataType type, const Pool& base, Cases& cases) {
  for (int i = 0; i < 24; ++i) cases.push_back(odd_pool_case(random, type, base));
  const auto add = [&](const Shape& shape, Layout layout, int32_t window, int32_t stride) {
    Pool op = base;
    op.window = {shape.rank() == 5 ? window : 1, window, window};
    op.stride = {shape.rank() == 5 ? stride : 1, stride, stride};
    op.padding.same = window > stride;
    op.global = window == 0;
    op.layout = layout;
    cases.push_back(pool_case(random, type, op, shape));
  };
  add({1, 14, 15, 72}, Layout::channels_last, 3, 2);
  add({1, 4, 6, 6, 160}, Layout::channels_last, 2, 2);
  add({1, 5, 75, 3}, Layout::channels_last, 2, 2);
  add({1, 4, 70, 1}, Layout::channels_last, 3, 1);
  add({1, 3, 12, 150}, Layout::channels_first, 2, 2);
  add({1, 2, 9, 77}, Layout::channels_first, 3, 2);
  // More cells than a 16-bit sum holds.
  add({2, 19, 21, 35}, Layout::channels_last, 0, 1);
  add({1, 2, 130, 131}, Layout::channels_first, 0, 1);
  // Windows that many work-items share: cut by the borders, and so large that several work-groups do.
  add({2, 9, 11, 6}, Layout::channels_last, 7, 4);
  add({1, 6, 7, 9, 5}, Layout::channels_last, 4, 3);
  add({2, 67, 70, 7}, Layout::channels_last, 0, 1);
  add({1, 33, 35, 24}, Layout::channels_last, 0, 1);
}

}  // namespace

Cases pool_cases(Random& random) {
  Cases cases;
  for (const DataType type : kAveragedTypes) {
    add_pool_cases(random, type, {.kind = PoolKind::max}, cases);
    add_pool_cases(random, type, {.kind = PoolKind::max, .indices = true}, cases);
    add_pool_cases(random, type, {.kind = PoolKind::average}, cases);
    if (is_float(type)) add_pool_cases(random, type, {.kind = PoolKind::l2}, cases);
  }
  return cases;
}

Cases reduce_cases(Random& random) {
  Cases cases;
  for (const DataType type : kAveragedTypes) {
    const auto add = [&](const Shape& shape, uint32_t axes) {
      const Reduce op{.axes = axes, .keep_dims = random.one_in(2)};
      cases.push_back({{averaging_step(random, op, type, shape)}, concat("axis bits ", axes)});
    };
    for (uint32_t axes = 0; axes < 16; ++axes) add(small_shape(random, 4), axes);
    for (int i = 0; i < 21; ++i) add(small_shape(random, i % 7), random.between(0, (1 << i % 7) - 1));
    add({1, 7, 7, 650}, 0b0110);
    add({2, 25, 23, 40}, 0b0110);
    add({1, 40, 50, 3}, 0b0110);
    add({37, 1031}, 0b10);
    add({3, 5, 1500}, 0b111);
    add({2, 67, 70, 7}, 0b0110);
  }
  return cases;
}

Cases softmax_cases(Random& random) {
  Cases cases;
  for (const DataType type : {f32, u8, i8}) {
    const auto add = [&](const Shape& shape) {
      const Softmax op{random.pick({1.0F, 1.0F, 1.0F, 0.3F, 7.0F, 0.0F})};
      Step step{op, {{quantized(random, type, shape)}}};
      if (type == f32) step.inputs[0].interval = random.pick<Interval>({{-4, 4}, {-4, 4}, {-90, 90}, {-1004, -1000}});
      if (type != f32 && random.one_in(3))
        step.output.quantization = {random.pick({1e-5F, 1e-3F, 1.0F / 255, 0.1F}), 3};
      if (random.one_in(4)) step.inputs[0].resized = grown(shape, -1, 9);
      cases.push_back({{step}, concat("beta ", op.beta)});
    };
    for (int i = 0; i < 40; ++i) add(small_shape(random, random.between(1, 4)));
    for (const Shape& shape : {Shape{1, 1001}, Shape{2, 9001}, Shape{700, 21}, Shape{999, 2}, Shape{5, 1}}) add(shape);
  }
  return cases;
}

Cases min_max_cases(Random& random) {
  Cases cases;
  for (int n = 0; n < 30; ++n) {
    const Shape shape = n == 0 ? Shape{50, 41, 43} : n == 1 ? Shape{7, 9, 31, 33} : small_shape(random, 3 + n % 4);
    const auto values = random.pick<Interval>({{-4, 4}, {-9, -2}, {1, 300}, {2.5, 2.5}});
    Input reals{.info = {f32, shape}, .interval = values};
    if (n % 4 == 1) reals.resized = grown(shape, -2);
    cases.push_back({{{MinMax{}, {reals}}}});

    // Some bounds are those of the values, and some are narrower.
    Input bounds{.info = {f32, Shape(std::span(shape.begin(), shape.end() - 3))}, .constant = random.one_in(4)};
    for (int64_t item = 0; item < bounds.info.shape.elements(); ++item) {
      const double inset = random.one_in(2) ? 0 : random.real(0, (values.high - values.low) / 4);
      bounds.listed.insert(bounds.listed.end(), {values.low + inset, values.high - inset});
    }
    bounds.info.shape.push_back(2);
    if (n % 3 == 0) reals.special = {values.low, values.high, (values.low + values.high) / 2};
    cases.push_back({{{QuantizeMinMax{}, {reals, bounds}}}});
    cases.push_back({{{DequantizeMinMax{}, {{.info = {u8, shape}, .resized = reals.resized}, bounds}}}});
  }
  return cases;
}

}  // namespace tandem::test
