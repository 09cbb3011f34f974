#include "graph/scheduler/min_cut.h"

#include <algorithm>
#include <array>

namespace tandem {
namespace {

constexpr Nanoseconds kUncuttable = Nanoseconds{1} << 61;

/// A cut leaves the GPU's vertices with the source and the CPU's with the sink.
class FlowNetwork {
 public:
  static constexpr size_t kGpu = 0;
  static constexpr size_t kCpu = 1;

  size_t add_vertex() {
    edges_from_.emplace_back();
    return edges_from_.size() - 1;
  }

  /// Costs `cost` if `on_gpu` is on the GPU and `on_cpu` on the CPU.
  void add_edge(size_t on_gpu, size_t on_cpu, Nanoseconds cost) {
    edges_from_[on_gpu].push_back(edges_.size());
    edges_.push_back({on_cpu, cost});
    edges_from_[on_cpu].push_back(edges_.size());
    edges_.push_back({on_gpu, 0});
  }

  /// Saturates shortest paths until there are none. What the source still reaches is then its side of a minimum cut.
  void cut() {
    while (search()) {
      Nanoseconds flow = kUncuttable;
      for (size_t at = kCpu; at != kGpu; at = previous(at)) flow = std::min(flow, edges_[reached_by_[at]].room);
      for (size_t at = kCpu; at != kGpu; at = previous(at)) {
        edges_[reached_by_[at]].room -= flow;
        edges_[reached_by_[at] ^ 1].room += flow;
      }
    }
  }

  bool is_reached(size_t vertex) const { return reached_by_[vertex] != SIZE_MAX; }

 private:
  /// Edge i ^ 1 is the reverse of edge i.
  struct Edge {
    size_t to;
    Nanoseconds room;
  };

  size_t previous(size_t vertex) const { return edges_[reached_by_[vertex] ^ 1].to; }

  bool search() {
    reached_by_.assign(edges_from_.size(), SIZE_MAX);
    reached_by_[kGpu] = 0;
    std::vector<size_t> queue{kGpu};
    for (size_t next = 0; next < queue.size() && !is_reached(kCpu); ++next) {
      for (const size_t edge : edges_from_[queue[next]]) {
        if (edges_[edge].room == 0 || is_reached(edges_[edge].to)) continue;
        reached_by_[edges_[edge].to] = edge;
        queue.push_back(edges_[edge].to);
      }
    }
    return is_reached(kCpu);
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> edges_from_{2};
  std::vector<size_t> reached_by_;
};

size_t vertex_of(int32_t task) { return task == kAbsent ? FlowNetwork::kCpu : static_cast<size_t>(task) + 2; }

}  // namespace

std::vector<bool> cheapest_placement(const PlacementProblem& problem) {
  FlowNetwork network;
  for (const Task& task : problem.tasks) {
    const size_t vertex = network.add_vertex();
    network.add_edge(FlowNetwork::kGpu, vertex, task.cpu);
    network.add_edge(vertex, FlowNetwork::kCpu, task.gpu);
  }
  // Any reader on a side drags one extra vertex there, so that the crossing is paid for once.
  for (const Crossing& crossing : problem.crossings) {
    const size_t uploaded = network.add_vertex();
    const size_t downloaded = network.add_vertex();
    network.add_edge(uploaded, vertex_of(crossing.writer), crossing.upload);
    network.add_edge(vertex_of(crossing.writer), downloaded, crossing.download);
    for (const int32_t reader : crossing.readers) {
      network.add_edge(vertex_of(reader), uploaded, kUncuttable);
      network.add_edge(downloaded, vertex_of(reader), kUncuttable);
    }
  }
  network.cut();
  std::vector<bool> on_gpu(problem.tasks.size());
  for (int32_t task = 0; task < std::ssize(on_gpu); ++task) on_gpu[task] = network.is_reached(vertex_of(task));
  return on_gpu;
}

std::vector<bool> overlapping_placement(const PlacementProblem& problem) {
  // When each task's inputs are there, and when each processor is free; the CPU's come first.
  std::vector<std::array<Nanoseconds, 2>> ready(problem.tasks.size());
  std::array<Nanoseconds, 2> idle{};
  std::vector<std::vector<const Crossing*>> written(problem.tasks.size() + 1);
  for (const Crossing& crossing : problem.crossings) written[crossing.writer + 1].push_back(&crossing);
  const auto publish = [&](int32_t writer, bool on_gpu, Nanoseconds end) {
    for (const Crossing* crossing : written[writer + 1]) {
      for (const int32_t reader : crossing->readers) {
        if (reader == kAbsent) continue;
        ready[reader][0] = std::max(ready[reader][0], end + (on_gpu ? crossing->download : 0));
        ready[reader][1] = std::max(ready[reader][1], end + (on_gpu ? 0 : crossing->upload));
      }
    }
  };
  publish(kAbsent, false, 0);
  std::vector<bool> on_gpu(problem.tasks.size());
  for (int32_t task = 0; task < std::ssize(on_gpu); ++task) {
    const std::array ends{std::max(idle[0], ready[task][0]) + problem.tasks[task].cpu,
                          std::max(idle[1], ready[task][1]) + problem.tasks[task].gpu};
    const size_t side = ends[1] < ends[0] ? 1 : 0;
    on_gpu[task] = side == 1;
    idle[side] = ends[side];
    publish(task, side == 1, ends[side]);
  }
  return on_gpu;
}

}  // namespace tandem
