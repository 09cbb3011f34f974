// An index outside its axis: in single operators, in runs, and while a model is measured.

#include "api/handles.h"
#include "tests/support/every_backend.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

using Picks = std::vector<int32_t>;

const TensorInfo kTwoPicks{DataType::i32, {2}};
Tensor three_rows() { return floats({3}, {5, 6, 7}); }

/// Adds the picked values to its state, and gives the sum.
Status sum_of_picks(NetworkBuilder& builder) {
  const std::array sources{must(builder.add_constant("", must(Operand::constant(three_rows())))),
                           must(builder.add_input("picks", kTwoPicks))};
  const std::array terms{must(builder.add_node(4, Gather{}, sources, {})), must(builder.add_state("sum", f32({2})))};
  builder.set_name(terms[0], "rows");
  const TensorIndex sum = must(builder.add_node(5, Binary{}, terms, {}));
  must(builder.update_state(terms[1], sum));
  return builder.add_output(sum);
}

/// Picks by its input less 10, so that seeded inputs are all outside the axis.
Graph offset_picks() {
  Graph graph;
  const TensorId offset = graph.constant(tensor_of(kTwoPicks, Picks{-10, -10}));
  const TensorId picks = graph.add(Binary{}, {graph.input("picks", kTwoPicks), offset});
  graph.output("rows", graph.add(Gather{}, {graph.constant(three_rows()), picks}));
  return graph;
}

::testing::AssertionResult blames_caller(const Status& status, std::string_view message) {
  if (status.code() == StatusCode::invalid_argument) return contains(status.message(), message);
  return ::testing::AssertionFailure() << "the outcome is \"" << status.message() << "\"";
}

using StrayIndices = EveryBackend;

TEST_P(StrayIndices, FailAnOperatorForOneRun) {
  const TensorInfo pairs{DataType::i64, {2, 2}};
  Operator gather =
      must(Operator::create(context_, GetParam(), Gather{.axis = 1, .coordinates = true}, {f32({1, 2, 3}), pairs}));
  const Tensor values = floats({1, 2, 3}, {1, 2, 3, 4, 5, 6}), output = floats({1, 2}, {0, 0});
  const auto run = [&](const std::vector<int64_t>& indices) {
    return gather.run({values, tensor_of(pairs, indices)}, {output});
  };
  EXPECT_TRUE(blames_caller(run({0, 0, 0, 3}), "GATHER_ND: index 3 is outside axis 2, whose size is 3"));
  EXPECT_TRUE(blames_caller(run({-1, 0, 0, 0}), "index -1 is outside axis 1, whose size is 2"));
  must(run({1, 2, 0, 1}));
  EXPECT_EQ(values_of(output), (Floats{6, 2}));
  EXPECT_TRUE(blames_caller(run({0, int64_t{1} << 32, 0, 0}), "index 4294967296 is outside axis 2"));
}

TEST_P(StrayIndices, FailARunAndLeaveTheState) {
  Runner runner = must(Runner::create(must(make_model(context_, sum_of_picks, {GetParam()}))));
  const Tensor sum = must(runner.output(0));
  const auto run = [&](const Picks& picks) { return runner.run({tensor_of(kTwoPicks, picks)}, {sum}); };
  must(run({0, 1}));
  EXPECT_TRUE(blames_caller(run({2, 3}), R"(node 4 (GATHER "rows"): index 3 is outside axis 0, whose size is 3)"));
  must(run({2, 2}));
  EXPECT_EQ(values_of(sum), (Floats{12, 13}));
}

TEST_P(StrayIndices, FailOnlyTheirOwnFrame) {
  Pipeline pipeline = must(Pipeline::create(must(Model::create(context_, offset_picks(), {GetParam()}))));
  const std::vector<Picks> frames{{10, 11}, {10, 9}, {12, 10}, {13, 10}, {11, 11}, {11, 12}};
  for (const Picks& picks : frames) must(pipeline.submit({tensor_of(kTwoPicks, picks)}, {floats({2}, {0, 0})}));
  for (size_t i = 0; i < frames.size(); ++i) EXPECT_EQ(pipeline.receive().ok(), i != 1 && i != 3) << "frame " << i;
}

// The scheduler hands a runner the executor that it has just measured.
TEST_P(StrayIndices, OfAnUncheckedRunAreForgotten) {
  const Model model = must(Model::create(context_, offset_picks(), {GetParam()}));
  const auto executor =
      must(Executor::create(*Handles::state_of(context_), Handles::state_of(model)->scheduler->snapshot().plan));
  Floats rows(2);
  for (Picks picks : {Picks{0, 1}, Picks{10, 12}}) must(executor->run(std::array<void*, 2>{picks.data(), rows.data()}));
  must(executor->check_indices());
  EXPECT_EQ(rows, (Floats{5, 7}));
}

INSTANTIATE_TEST_SUITE_P(, StrayIndices, EveryBackend::all(), EveryBackend::name);

TEST(StrayIndex, NeitherStopsMeasuringNorCountsAgainstTheGpu) {
  DeviceLog log;
  const Model model = must(Model::create(repeatable_context(log), offset_picks()));
  Runner runner = must(Runner::create(model));
  const Tensor rows = must(runner.output(0));
  must(runner.run({tensor_of(kTwoPicks, Picks{10, 11})}, {rows}));
  model.settle();
  EXPECT_GT(log.launches, 0);
  EXPECT_TRUE(blames_caller(runner.run({tensor_of(kTwoPicks, Picks{10, 13})}, {rows}), "index 3 is outside"));
  must(must(model.schedule()).gpu_fault);
}

TEST(StrayIndex, ThatIsConstantIsRefusedAtOnce) {
  const Operand picks = must(Operand::constant(tensor_of({DataType::i32, {2, 1}}, Picks{1, 3})));
  EXPECT_TRUE(blames_caller(Operator::infer(Gather{}, {f32({3}), picks}).status(), "index 3 is outside axis 0"));
  EXPECT_TRUE(blames_caller(Operator::infer(Scatter{{3}}, {picks, f32({2})}).status(), "index 3 is outside axis 0"));
}

}  // namespace
}  // namespace tandem::test
