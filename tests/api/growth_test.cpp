// How the work of loading and planning grows with a graph, counted in allocations and their bytes.

#include "tests/support/heap.h"
#include "tests/support/scheduling.h"

namespace tandem::test {
namespace {

const TensorInfo kSquare{DataType::i8, {4, 4}, Quantization(0.05F, 3)};

Graph chain(int nodes) {
  Graph graph;
  TensorId x = graph.input("x", kSquare);
  for (int node = 0; node < nodes; node += 2) {
    x = graph.add(Permute{{1, 0}}, {graph.add(Binary{}, {x, graph.constant(seeded(kSquare))}, {kSquare})});
  }
  graph.output("y", x);
  return graph;
}

Graph joined_fan(int nodes) {
  Graph graph;
  const TensorId x = graph.input("x", kSquare);
  std::vector<TensorId> branches(nodes);
  for (TensorId& branch : branches) branch = graph.add(Binary{}, {x, x}, {kSquare});
  graph.output("y", graph.add(Concatenate{}, branches));
  return graph;
}

Graph many_ports(int nodes) {
  Graph graph;
  for (int node = 0; node < nodes; ++node) {
    const TensorId x = graph.input("", kSquare);
    graph.output("", graph.add(Binary{}, {x, x}, {kSquare}));
  }
  return graph;
}

std::array<int64_t, 2> work_of_loading(const Graph& graph, int nodes, BackendKind backend, bool pinned) {
  DeviceLog log{.unified = true};
  ModelOptions options{.backend = backend, .wait_until_settled = true};
  for (int node = 0; pinned && node < nodes; node += 4)
    options.pins.push_back({std::to_string(node), BackendKind::gpu});
  const std::array<int64_t, 2> before{heap::calls, heap::bytes};
  const Model model = must(Model::create(repeatable_context(log), graph, options));
  must(Runner::create(model));
  must(must(model.schedule()).gpu_fault);
  return {heap::calls - before[0], heap::bytes - before[1]};
}

TEST(Growth, TenTimesTheNodesTakeAboutTenTimesTheWork) {
  constexpr int kFew = 100;
  for (const auto& [name, make] : {std::pair{"chain", &chain}, {"fan", &joined_fan}, {"ports", &many_ports}}) {
    const Graph few = make(kFew);
    const Graph many = make(10 * kFew);
    for (const auto& [backend, pinned] : {std::pair{BackendKind::cpu, false},
                                          {BackendKind::cpu, true},
                                          {BackendKind::gpu, false},
                                          {BackendKind::automatic, false}}) {
      const auto small = work_of_loading(few, kFew, backend, pinned);
      const auto large = work_of_loading(many, 10 * kFew, backend, pinned);
      for (const size_t i : {0, 1}) EXPECT_LT(large[i], 13 * small[i]) << name << " on " << name_of(backend) << pinned;
    }
  }
}

}  // namespace
}  // namespace tandem::test
