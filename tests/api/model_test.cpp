// Graphs, models and runners, as a caller sees them.

#include <cstdio>
#include <thread>

#include "runtime/os/files.h"
#include "tests/support/allocations.h"
#include "tests/support/helpers.h"

namespace tandem::test {
namespace {

/// y = relu(W x + b), for two rows x.
Graph dense_graph() {
  Graph graph;
  const TensorId x = graph.input("x", f32({2, 2}));
  const TensorId weights = graph.constant(floats({2, 2}, {1, 2, -3, 1}));
  const TensorId product = graph.add(FullyConnected{}, {x, weights, TensorId::none});
  graph.output("y", graph.add(Binary{.activation = kRelu}, {product, graph.constant(floats({2}, {1, 0}))}));
  return graph;
}

const Floats kDenseInput{1, 1, 0, 2};
const Floats kDenseOutput{4, 0, 5, 2};

TEST(Model, LoadsFromAnyPartOfADescriptor) {
  const std::string path = TANDEM_DIGITS_DIR "/digits_i8.tflite", file = must(read_file(path, SIZE_MAX));
  const auto answer_of = [](const Model& model) {
    Runner runner = must(Runner::create(model));
    must(runner.run());
    return values_of<int8_t>(must(runner.output(0)));
  };
  const Context context = new_context();
  const int64_t size = std::ssize(file);
  for (const int64_t offset : {0, 1, 4, 8, 4095, 16384, 70001}) {
    const std::string archive = std::string(offset, 'x') + file + "end";
    std::FILE* const stream = std::tmpfile();
    ASSERT_EQ(std::fwrite(archive.data(), 1, archive.size(), stream), archive.size());
    ASSERT_EQ(std::fflush(stream), 0);
    const auto load = [&, descriptor = fileno(stream)](int64_t from, int64_t length) {
      return Model::load(context, descriptor, from, length, {BackendKind::cpu});
    };
    const std::array models{must(load(offset, size)), must(load(offset, -1))};
    for (const auto& [from, length] :
         {std::pair<int64_t, int64_t>{offset, size + 4}, {-1, size}, {offset, -2}, {INT64_MAX, -1}, {1, INT64_MAX}}) {
      EXPECT_TRUE(fails_with(load(from, length).status(), "do not fit the file's"));
    }
    for (const int64_t length : {int64_t{0}, size / 2}) EXPECT_FALSE(load(offset, length).ok());
    ASSERT_EQ(std::fclose(stream), 0);
    EXPECT_TRUE(fails_with(load(offset, size).status(), "Bad file descriptor"));
    for (const Model& model : models) {
      EXPECT_EQ(answer_of(model), answer_of(must(Model::load(context, path, {BackendKind::cpu}))));
    }
  }
}

TEST(Runner, OutlivesItsModelAndFindsTensorsByNameOrIndex) {
  Runner runner = must(Runner::create(must(Model::create(new_context(), dense_graph()))));
  std::ranges::copy(kDenseInput, must(runner.input("x")).data<float>());
  must(runner.run());
  EXPECT_EQ(values_of(must(runner.output("y"))), kDenseOutput);
  EXPECT_EQ(values_of(must(runner.input(0))), kDenseInput);
  EXPECT_TRUE(fails_with(runner.input("y").status(), "there is no input \"y\": the model has \"x\""));
  EXPECT_TRUE(fails_with(runner.output(1).status(), "there is no output 1"));
}

TEST(Runner, TakesTheCallersTensorsAndRefusesWrongOnes) {
  Runner runner = must(Runner::create(must(Model::create(new_context(), dense_graph()))));
  Floats padded{1, 1, -1, 0, 2};
  const Tensor strided = must(Tensor::wrap(f32({2, 2}), padded.data(), std::array<size_t, 1>{12}));
  must(runner.run({strided}, {strided}));
  EXPECT_EQ(padded, (Floats{4, 0, -1, 5, 2}));

  const Tensor dense = floats({2, 2}, kDenseInput);
  EXPECT_TRUE(fails_with(runner.run({}, {dense}), "the model has 1 inputs, not 0"));
  EXPECT_TRUE(fails_with(runner.run({floats({1}, {0})}, {dense}), "input 0 \"x\": expected float32 [2,2]"));
  EXPECT_TRUE(fails_with(runner.run({dense}, {dense}), "overlaps"));
  EXPECT_EQ(values_of(dense), kDenseInput);
}

TEST(Runner, SeveralThreadsShareAModel) {
  const Model model = must(Model::create(new_context(), dense_graph()));
  std::array<Floats, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Floats& result : results) threads.emplace_back([&] { result = run_once(model, kDenseInput); });
  }
  for (const Floats& result : results) EXPECT_EQ(result, kDenseOutput);
}

TEST(Runner, ARunAfterTheFirstAllocatesNothing) {
  const auto i8 = [](const Shape& shape) { return TensorInfo{DataType::i8, shape, Quantization(0.1F, 0)}; };
  Graph graph;
  const auto weights = [&](const Shape& shape) { return graph.constant(must(Tensor::allocate(i8(shape)))); };
  const TensorId image = graph.add(Quantize{}, {graph.input("image", f32({1, 24, 24, 3}))}, {i8({})});
  const TensorId wide = graph.add(Conv2D{.padding = {.same = true}}, {image, weights({16, 3, 3, 3})}, {i8({})});
  TensorId x = graph.add(DepthwiseConv2D{.padding = {.same = true}}, {wide, weights({1, 3, 3, 16})}, {i8({})});
  x = graph.add(Pool{.window = {1, 2, 2}}, {graph.add(Binary{}, {x, wide}, {i8({})})});
  x = graph.add(FullyConnected{}, {graph.add(Reduce{.axes = 0b110}, {x}), weights({5, 16})}, {i8({})});
  graph.output("scores", graph.add(Softmax{}, {graph.add(Dequantize{}, {x})}));

  Runner runner = must(Runner::create(must(Model::create(new_context(), graph, {BackendKind::cpu}))));
  must(runner.run());
  const size_t before = allocation_count();
  const bool ran = runner.run().ok() && runner.run({*runner.input("image")}, {*runner.output(0)}).ok();
  EXPECT_EQ(allocation_count(), before);
  EXPECT_TRUE(ran);
  for (const float score : values_of(must(runner.output(0)))) EXPECT_NEAR(score, 0.2, 1e-6);
}

TEST(Graph, HasNodesWithSeveralOutputsAndOutputsThatNoKernelWrites) {
  Graph graph;
  const TensorId x = graph.input("x", f32({1, 1, 3, 1}));
  const TensorId largest = graph.add(Pool{.global = true, .indices = true}, {x});
  graph.output("largest", largest);
  graph.output("where", graph.nth_output(largest, 1));
  graph.output("echo", x);
  graph.output("again", largest);
  graph.output("fixed", graph.constant(floats({}, {7})));
  graph.output("nothing", graph.add(Softmax{}, {graph.input("empty", f32({0, 4}))}));

  Runner runner = must(Runner::create(must(Model::create(new_context(), graph))));
  std::ranges::copy(Floats{1, 5, 2}, must(runner.input("x")).data<float>());
  must(runner.run());
  EXPECT_EQ(values_of(must(runner.output("largest"))), Floats{5});
  EXPECT_EQ(values_of<int32_t>(must(runner.output("where"))), std::vector{1});
  EXPECT_EQ(values_of(must(runner.output("echo"))), (Floats{1, 5, 2}));
  EXPECT_EQ(values_of(must(runner.output("again"))), Floats{5});
  EXPECT_EQ(values_of(must(runner.output("fixed"))), Floats{7});
  EXPECT_EQ(must(runner.output("nothing")).info(), f32({0, 4}));
}

TEST(Graph, KeepsItsFirstFailure) {
  struct Row {
    void (*misuse)(Graph&, TensorId);
    std::string_view message;
  };
  const Row rows[] = {
      {[](Graph& g, TensorId x) { g.add(Binary{}, {x, g.input("y", f32({3}))}); }, "node 0 (ADD): shapes [2] and [3]"},
      {[](Graph& g, TensorId) { g.add(Softmax{}, {TensorId{9}}); }, "input 0 is not a tensor of this graph"},
      {[](Graph& g, TensorId) { g.input("y", f32({-1})); }, "input 1 \"y\": shape [-1] has a negative extent"},
      {[](Graph& g, TensorId) { g.constant(Tensor()); }, "no type"},
      {[](Graph& g, TensorId) { g.output("y", TensorId::none); }, "\"y\" is not a tensor of this graph"},
      {[](Graph& g, TensorId x) { g.nth_output(x, 0); }, "no node's first output"},
      {[](Graph& g, TensorId x) { g.nth_output(g.add(Softmax{}, {x}), 1); }, "has no output 1"},
  };
  const Context context = new_context();
  for (const Row& row : rows) {
    Graph graph;
    const TensorId x = graph.input("x", f32({2}));
    row.misuse(graph, x);
    graph.output("z", graph.add(Softmax{}, {x}));
    EXPECT_TRUE(fails_with(Model::create(context, graph).status(), row.message));
  }
  EXPECT_TRUE(fails_with(Model::create(context, Graph()).status(), "the model has no outputs"));
}

}  // namespace
}  // namespace tandem::test
