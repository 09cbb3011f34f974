// The operators that run on the CPU only, against values worked out by hand. tests/bindings/litert has larger cases.

#include <cmath>

#include "core/ops/lstm.h"
#include "tests/runtime/backends/cross_check.h"
#include "tests/support/helpers.h"

namespace tandem::test {
namespace {

using Integers = std::vector<int32_t>;

Tensor integers(const Shape& shape, const Integers& values) { return tensor_of({DataType::i32, shape}, values); }

/// Operands that are not constant take the arguments in turn; with none given, every input is an argument.
Result<std::vector<Tensor>> run(const Op& op, const std::vector<Tensor>& arguments,
                                std::vector<Operand> operands = {}) {
  if (operands.empty()) {
    for (const Tensor& argument : arguments) operands.emplace_back(argument.info());
  }
  Operator kernel = must(Operator::create(new_context(), BackendKind::cpu, op, operands));
  std::vector<Tensor> results;
  for (const TensorInfo& output : must(Operator::infer(op, operands)))
    results.push_back(must(Tensor::allocate(output)));
  if (Status status = kernel.run(arguments, results); !status.ok()) return status;
  note_cpu_kernel_ran(kernel.kernel());
  return results;
}

void expect_near(const Tensor& got, const Floats& expected) {
  const Floats values = values_of(got);
  ASSERT_EQ(values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) EXPECT_NEAR(values[i], expected[i], 1e-5) << "element " << i;
}

TEST(Tasks, cpu_detections_keep_the_anchors_order_on_equal_scores) {
  // Anchors 0 and 1 coincide, and the others stand apart.
  const Tensor anchors = floats({4, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 5, 5, 2, 2, 9, 9, 2, 2});
  const Tensor scores = floats({1, 4, 3}, {9, 0.5, 0.1, 9, 0.1, 0.5, 9, 0.3, 0.5, 9, 0.1, 0.1});
  const std::vector<Tensor> inputs{floats({1, 4, 4}, Floats(16)), scores, anchors};
  DecodeDetections op{.classes = 2, .max_detections = 3, .score_threshold = 0.2F};

  std::vector<Tensor> found = must(run(op, inputs));
  expect_near(found[0], {0, 0, 2, 2, 4, 4, 6, 6, 0, 0, 0, 0});
  expect_near(found[1], {0, 1, 0});
  expect_near(found[3], {2});

  op.classes_per_detection = 2;
  expect_near(must(run(op, inputs))[2], {0.5, 0.1, 0.5, 0.3, 0, 0});

  op = {.per_class = true, .classes = 2, .max_detections = 3, .score_threshold = 0.2F};
  found = must(run(op, inputs));
  expect_near(found[0], {0, 0, 2, 2, 0, 0, 2, 2, 4, 4, 6, 6});
  expect_near(found[1], {0, 1, 1});
}

TEST(Tasks, cpu_soft_suppression_lowers_scores_by_overlap) {
  const std::vector<Tensor> found = must(run(
      SuppressOverlaps{4, true}, {floats({3, 4}, {0, 0, 1, 2, 1, 1, 0, 0, 0, 0, 1, 2}), floats({3}, {0.9, 0.8, 0.7}),
                                  floats({}, {0.9}), floats({}, {0}), floats({}, {0.5})}));
  EXPECT_EQ(values_of<int32_t>(found[0]), (Integers{0, 1, 0, 0}));
  expect_near(found[1], {0.9, 0.8F * std::exp(-0.25F), 0, 0});
  EXPECT_EQ(values_of<int32_t>(found[2]), Integers{2});
}

TEST(Tasks, cpu_top_k_keeps_ties_in_order) {
  const std::vector<Tensor> top = must(run(TopK{3}, {floats({2, 4}, {-1, 2, -0.0F, 2, -5, -INFINITY, -4, -4})}));
  expect_near(top[0], {2, 2, 0, -4, -4, -5});
  EXPECT_EQ(values_of<int32_t>(top[1]), (Integers{1, 3, 2, 2, 3, 0}));
}

TEST(Tasks, cpu_nan_ranks_below_every_number) {
  EXPECT_EQ(values_of<int32_t>(must(run(TopK{4}, {floats({5}, {NAN, -INFINITY, -NAN, 2, NAN})}))[1]),
            (Integers{3, 1, 0, 2}));
  const std::vector<Tensor> found =
      must(run(DecodeDetections{.classes = 2},
               {floats({1, 1, 4}, {0, 0, 0, 0}), floats({1, 1, 2}, {NAN, 0.5}), floats({1, 4}, {1, 1, 2, 2})}));
  expect_near(found[1], {1});
  expect_near(found[2], {0.5});
}

TEST(Tasks, cpu_scatter_adds_and_checks_its_indices) {
  const Tensor updates = floats({3, 2}, {1, 2, 3, 4, 5, 6});
  expect_near(must(run(Scatter{{3, 2}}, {integers({3, 1}, {2, 0, 2}), updates}))[0], {3, 4, 0, 0, 6, 8});
  for (const int32_t index : {-1, 3}) {
    EXPECT_TRUE(
        fails_with(run(Scatter{{3, 2}}, {integers({3, 1}, {0, index, 0}), updates}).status(), "is outside axis 0"));
  }
}

TEST(Tasks, cpu_spectrum_of_a_padded_signal) {
  const Tensor spectrum = must(run(RealFft2D{2, 4}, {floats({2, 3}, {1, 2, 3, 1, 0, 0})}))[0];
  expect_near(spectrum, {7, 0, -1, -2, 3, 0, 5, 0, -3, -2, 1, 0});
  expect_near(must(run(ComplexAbs{}, {spectrum}))[0], {7, std::sqrt(5.0F), 3, 5, std::sqrt(13.0F), 1});
}

TEST(Tasks, cpu_lstm_follows_its_formula) {
  std::vector<Operand> operands(lstm::kInputCount);
  operands[0] = f32({1, 2, 1});
  operands[lstm::kHidden] = operands[lstm::kCell] = f32({1, 1});
  for (size_t gate = 0; gate < lstm::kGates; ++gate) {
    operands[lstm::kWeights + gate] = must(Operand::constant(floats({1, 1}, {0.5F * static_cast<float>(gate + 1)})));
    operands[lstm::kRecurrentWeights + gate] = must(Operand::constant(floats({1, 1}, {-1})));
  }
  const Floats sequence{1, -0.5};
  float hidden = 0.25, cell = -2;
  const std::vector<Tensor> results =
      must(run(Lstm{}, {floats({1, 2, 1}, sequence), floats({1, 1}, {hidden}), floats({1, 1}, {cell})}, operands));

  Floats expected;
  for (const float x : sequence) {
    const auto gate = [&](float weight) { return 1 / (1 + std::exp(hidden - weight * x)); };
    cell = gate(1) * cell + gate(0.5) * std::tanh(1.5F * x - hidden);
    expected.push_back(hidden = gate(2) * std::tanh(cell));
  }
  expect_near(results[0], expected);
  expect_near(results[1], {hidden});
  expect_near(results[2], {cell});
}

}  // namespace
}  // namespace tandem::test
