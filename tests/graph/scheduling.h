#pragma once

// What the scheduler's tests share.

#include "graph/model.h"
#include "runtime/boundary.h"
#include "tests/graph/helpers.h"
#include "tests/graph/queued_device.h"

namespace tandem::test {

using Bytes = std::vector<uint8_t>;

inline Context context_with(ContextState::GpuOpener opener, const std::string& cache_dir) {
  return Handles::make<Context>(std::make_shared<ContextState>(ContextOptions{2, cache_dir}, std::move(opener)));
}

inline ContextState::GpuOpener opener_of(DeviceLog& log) {
  return [&log] { return Gpu{make_queued_device(log), "queued"}; };
}

inline Tensor seeded(const TensorInfo& info) {
  const TensorIndex only = 0;
  return must(seeded_tensors({.tensors = {{.info = info}}}, {&only, 1}))[0];
}

/// Convolutions "a" and "b", their "sum" and a "product", on images [batch,9,5,4].
inline Graph residual_graph(int32_t batch = 1) {
  const TensorInfo image{DataType::i8, {batch, 9, 5, 4}, Quantization(0.05F, 3)};
  Graph graph;
  const TensorId filter = graph.constant(seeded({DataType::i8, {4, 3, 3, 4}, Quantization(0.002F, 0)}));
  const Conv2D convolution{.padding = {.same = true}};
  const TensorId a = graph.add(convolution, {graph.input("x", image), filter}, {image});
  const TensorId b = graph.add(convolution, {a, filter}, {image});
  const TensorId sum = graph.add(Binary{}, {a, b}, {image});
  graph.set_name(a, "a");
  graph.set_name(b, "b");
  graph.set_name(sum, "sum");
  graph.output("product", graph.add(Binary{BinaryKind::multiply}, {sum, sum}, {image}));
  return graph;
}

/// The output for a seeded input.
inline Bytes answer_of(Runner& runner) {
  const Tensor output = must(Tensor::allocate(must(runner.output(0)).info()));
  must(runner.run({seeded(must(runner.input(0)).info())}, {output}));
  return values_of<uint8_t>(output);
}

inline Bytes answer_of(const Model& model) {
  Runner runner = must(Runner::create(model));
  return answer_of(runner);
}

inline Bytes cpu_answer_of(const Graph& graph) {
  return answer_of(must(Model::create(new_context(), graph, {BackendKind::cpu})));
}

}  // namespace tandem::test
