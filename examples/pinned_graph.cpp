// Builds a graph by hand that finds an image's strongest edge, with one tensor pinned to each processor.

#include <algorithm>

#include "must.h"
#include "tandem/tandem.h"

using namespace tandem;

int main() {
  float sobel[] = {-1, 0, 1, -2, 0, 2, -1, 0, 1};
  Graph graph;
  const TensorId image = graph.input("image", {DataType::f32, {1, 16, 16, 1}});
  const TensorId filter = graph.constant(must(Tensor::wrap({DataType::f32, {1, 3, 3, 1}}, sobel)));
  const TensorId edges = graph.add(Conv2D{.activation = kRelu}, {image, filter});
  graph.set_name(edges, "edges");
  graph.output("strongest", graph.add(Pool{.kind = PoolKind::max, .global = true}, {edges}));

  const Context context = must(Context::create({.log = [](LogLevel, const char* message) { std::puts(message); }}));
  const Result<Model> model =
      Model::create(context, graph, {.pins = {{"edges", BackendKind::gpu}, {"strongest", BackendKind::cpu}}});
  if (model.status().code() == StatusCode::unavailable) {
    std::printf("There is no GPU to pin to: %s\n", model.status().message().c_str());
    return 0;
  }
  Runner runner = must(Runner::create(must(model)));

  // Each row steps from 0 to 10 halfway along.
  float* pixels = must(runner.input("image")).data<float>();
  for (int row = 0; row < 16; ++row) std::fill_n(pixels + row * 16 + 8, 8, 10.0F);
  must(runner.run());
  std::printf("the strongest edge is %g\n", *must(runner.output("strongest")).data<float>());
}
