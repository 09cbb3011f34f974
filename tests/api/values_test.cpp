// Results that are known from outside: the rule for NaN, and the roundings that we share with LiteRT.

#include <cmath>

#include "tests/support/every_backend.h"

namespace tandem::test {
namespace {

class KnownValues : public EveryBackend {
 protected:
  std::vector<Tensor> results_of(const Op& op, const std::vector<Tensor>& inputs, List<TensorInfo> given = {}) {
    std::vector<Operand> operands;
    operands.reserve(inputs.size());
    for (const Tensor& input : inputs) operands.emplace_back(input.info());
    Operator kernel = must(Operator::create(context_, GetParam(), op, operands, given));
    std::vector<Tensor> outputs;
    for (const TensorInfo& info : kernel.outputs()) outputs.push_back(must(Tensor::allocate(info)));
    must(kernel.run(inputs, outputs));
    return outputs;
  }

  void expect_floats(const Op& op, const std::vector<Tensor>& inputs, const Floats& expected) {
    const Floats got = values_of(results_of(op, inputs)[0]);
    const auto same = [](float a, float b) {
      return a == b || std::abs(a - b) < 1e-6 || (std::isnan(a) && std::isnan(b));
    };
    EXPECT_TRUE(std::ranges::equal(got, expected, same))
        << "operator " << op.index() << " gives " << ::testing::PrintToString(got);
  }
};

TEST_P(KnownValues, NanLosesEveryChoice) {
  using Places = std::vector<int32_t>;
  const Floats values{NAN, 1, 9, 9, 1, NAN, NAN, -INFINITY, NAN, NAN, NAN, NAN};
  const Tensor rows = floats({4, 3}, values), image = floats({1, 4, 3, 1}, values);
  expect_floats(Reduce{ReduceKind::maximum, 0b10}, {rows}, {9, 9, -INFINITY, NAN});
  expect_floats(Reduce{ReduceKind::minimum, 0b10}, {rows}, {1, 1, -INFINITY, NAN});
  EXPECT_EQ(values_of<int32_t>(results_of(Reduce{ReduceKind::arg_max, 0b10}, {rows})[0]), (Places{2, 0, 1, 0}));
  EXPECT_EQ(values_of<int32_t>(results_of(Reduce{ReduceKind::arg_min, 0b10}, {rows})[0]), (Places{1, 1, 1, 0}));
  expect_floats(Pool{.window = {.width = 3}}, {image}, {9, 9, -INFINITY, NAN});
  EXPECT_EQ(values_of<int32_t>(results_of(Pool{.window = {.width = 3}, .indices = true}, {image})[1]),
            (Places{2, 3, 7, 9}));
  expect_floats(MinMax{}, {floats({4, 1, 1, 3}, values)}, {1, 9, 1, 9, -INFINITY, -INFINITY, NAN, NAN});
  const std::vector pair{floats({4}, {NAN, 1, NAN, INFINITY}), floats({4}, {2, NAN, NAN, -INFINITY})};
  expect_floats(Binary{BinaryKind::maximum}, pair, {2, 1, NAN, INFINITY});
  expect_floats(Binary{BinaryKind::minimum}, pair, {2, 1, NAN, -INFINITY});
}

TEST_P(KnownValues, NanPassesThroughArithmetic) {
  const Tensor rows = floats({2, 2}, {3, NAN, -INFINITY, 4});
  expect_floats(Unary{.activation = kRelu6}, {rows}, {3, NAN, 0, 4});
  expect_floats(Softmax{}, {rows}, {NAN, NAN, 0, 1});
  expect_floats(Softmax{.log = true}, {rows}, {NAN, NAN, -INFINITY, 0});
  expect_floats(L2Normalize{}, {rows}, {NAN, NAN, NAN, 0});
  const TensorInfo bytes{DataType::i8, {}, {1, 5}};
  EXPECT_EQ(values_of<int8_t>(results_of(Quantize{}, {rows}, {bytes})[0]), (std::vector<int8_t>{8, 5, -128, 9}));
}

// Each expected value is LiteRT's, and a step from the real result when that is rounded.
TEST_P(KnownValues, HardSwishAndLeakyReluRoundAsLiteRt) {
  using Signed = std::vector<int8_t>;
  using Unsigned = std::vector<uint8_t>;
  const Tensor x = tensor_of({DataType::u8, {2}, {0.2F, 131}}, Unsigned{168, 217});
  EXPECT_EQ(values_of<uint8_t>(results_of(Unary{UnaryKind::hard_swish}, {x}, {{DataType::u8, {}, {0.098F, 4}}})[0]),
            (Unsigned{79, 179}));
  const Tensor y = tensor_of({DataType::i8, {4}, {0.05F, 10}}, Signed{-127, -83, -37, 9});
  EXPECT_EQ(
      values_of<int8_t>(results_of(Unary{UnaryKind::leaky_relu, 0.3F}, {y}, {{DataType::i8, {}, {0.033F, -64}}})[0]),
      (Signed{-127, -107, -86, -65}));
}

INSTANTIATE_TEST_SUITE_P(, KnownValues, EveryBackend::all(), EveryBackend::name);

}  // namespace
}  // namespace tandem::test
