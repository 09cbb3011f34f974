// Other families' float cases again, with NaN and infinities for inputs.

#include <cmath>

#include "core/tensor_info.h"
#include "tests/runtime/backends/case.h"

namespace tandem::test {
namespace {

/// From a rare intruder among numbers, which leaves some rows clean, to nothing but NaN.
std::vector<double> non_finite_mix(Random& random, size_t turn) {
  switch (turn % 6) {
    case 0: return {NAN, NAN, NAN, -NAN, INFINITY, -INFINITY, 1, -1};
    case 1: return {NAN, NAN, -NAN, random.pick<double>({INFINITY, -INFINITY})};
    case 2: return {NAN};
    default: break;
  }
  std::vector<double> values{turn % 6 == 3 ? NAN : turn % 6 == 4 ? -INFINITY : INFINITY};
  for (int count = random.pick({3, 20, 200}); count > 0; --count) values.push_back(random.between(-32, 32) / 8.0);
  return values;
}

/// Whether a product is infinite or NaN depends on the order of its factors, and the rarer binary kinds have such
/// cases already.
bool suits_non_finite(const Step& step) {
  if (!is_float(step.inputs[0].info.type)) return false;
  if (const auto* reduce = std::get_if<Reduce>(&step.op)) return reduce->kind != ReduceKind::product;
  const auto* binary = std::get_if<Binary>(&step.op);
  return binary == nullptr || binary->kind == BinaryKind::maximum || binary->kind == BinaryKind::minimum ||
         binary->kind == BinaryKind::prelu || binary->kind >= BinaryKind::equal;
}

void add_non_finite(Random& random, Case changed, Cases& cases) {
  Step& step = changed.steps[0];
  for (Input& input : std::span(step.inputs).first(std::holds_alternative<Binary>(step.op) ? 2 : 1)) {
    input.interval.reset();
    input.listed.clear();
    input.special = non_finite_mix(random, cases.size());
  }
  cases.push_back(std::move(changed));
}

}  // namespace

Cases non_finite_cases(Random& random) {
  Cases cases;
  for (const auto family :
       {pool_cases, reduce_kind_cases, softmax_cases, normalize_cases, min_max_cases, binary_kind_cases}) {
    for (Case& ordinary : family(random)) {
      if (suits_non_finite(ordinary.steps[0])) add_non_finite(random, std::move(ordinary), cases);
    }
  }
  for (int turn = 0; turn < 6; ++turn) {
    // Rows of one vector, of several, and so long that they are taken in pieces, along the memory and across it.
    for (const ReduceKind kind : {ReduceKind::maximum, ReduceKind::minimum, ReduceKind::arg_max, ReduceKind::arg_min}) {
      for (const int32_t length : {3, 37, 4500}) {
        add_non_finite(random, {{{Reduce{kind, 0b10}, {{{DataType::f32, {5, length}}}}}}}, cases);
        add_non_finite(random, {{{Reduce{kind, 0b01}, {{{DataType::f32, {length, 5}}}}}}}, cases);
      }
    }
    const Input bounds{.info = {DataType::f32, {40, 2}}, .special = {NAN, -INFINITY, INFINITY, -2, 3}};
    add_non_finite(random, {{{QuantizeMinMax{}, {{{DataType::f32, {40, 1, 2, 9}}}, bounds}}}}, cases);
  }
  // A layer's activation must keep NaN.
  for (const Activation activation : {kRelu, kRelu6}) {
    for (const bool depthwise : {false, true}) {
      Case layer = layer_case(random, DataType::f32, {1, 5, 9, 19}, depthwise);
      std::visit(
          [activation](auto& op) {
            if constexpr (requires { op.activation; }) op.activation = activation;
          },
          layer.steps[0].op);
      layer.steps[0].inputs[0].interval.reset();
      layer.steps[0].inputs[0].special = non_finite_mix(random, 3);
      layer.best_only = true;
      cases.push_back(std::move(layer));
    }
  }
  return cases;
}

}  // namespace tandem::test
