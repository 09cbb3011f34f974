// For a Tandem with every TANDEM_WITH_ option off: a graph built by hand runs, and what is missing says why.

#include <array>
#include <cstdio>
#include <string>

#include "tandem/tandem.h"

using namespace tandem;

namespace {

using Values = std::array<float, 3>;

Tensor tensor_of(Values& values) { return *Tensor::wrap({DataType::f32, {3}}, values.data()); }

/// x + c * c, where the product is folded.
Graph make_graph() {
  Values constants{1, 2, 3};
  Graph graph;
  const TensorId x = graph.input("x", {DataType::f32, {3}});
  const TensorId c = graph.constant(tensor_of(constants));
  graph.output("y", graph.add(Binary{BinaryKind::add}, {x, graph.add(Binary{BinaryKind::multiply}, {c, c})}));
  return graph;
}

Graph mean_of_nothing() {
  Graph graph;
  graph.output("y", graph.add(Reduce{.axes = 1}, {graph.input("x", {DataType::f32, {0, 3}})}));
  return graph;
}

Status run(const Context& context, BackendKind backend) {
  const Result<Model> model = Model::create(context, make_graph(), {.backend = backend, .wait_until_settled = true});
  if (!model.ok()) return model.status();
  Result<Runner> runner = Runner::create(*model);
  if (!runner.ok()) return runner.status();
  Values x{10, 20, 30};
  Values y{};
  if (Status status = runner->run({tensor_of(x)}, {tensor_of(y)}); !status.ok()) return status;
  return y == Values{11, 24, 39} ? Status() : Status(StatusCode::device_error, "the sums are wrong");
}

}  // namespace

int main(int count, char** words) {
  const Result<Context> context = Context::create();
  if (count != 2 || !context.ok()) return 2;
  const struct {
    const char* name;
    Status status;
    /// The option that the failure must name, or null for success.
    const char* option;
  } outcomes[] = {
      {"auto", run(*context, BackendKind::automatic), nullptr},
      {"cpu", run(*context, BackendKind::cpu), nullptr},
      {"gpu", run(*context, BackendKind::gpu), "TANDEM_WITH_OPENCL"},
      {"reference", run(*context, BackendKind::reference), "TANDEM_WITH_REFERENCE"},
      {"an empty input", Model::create(*context, mean_of_nothing()).status(), "TANDEM_WITH_REFERENCE"},
      {"a file", Model::load(*context, words[1]).status(), "TANDEM_WITH_TFLITE"},
  };
  int result = 0;
  for (const auto& [name, status, option] : outcomes) {
    if (option == nullptr ? status.ok() : status.message().find(option) != std::string::npos) continue;
    std::fprintf(stderr, "%s: %s\n", name, status.ok() ? "should have failed" : status.message().c_str());
    result = 1;
  }
  return result;
}
