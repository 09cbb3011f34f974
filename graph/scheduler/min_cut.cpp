#include "graph/scheduler/min_cut.h"

#include <algorithm>
#include <array>
#include <queue>
#include <tuple>

namespace tandem {
namespace {

constexpr Nanoseconds kUncuttable = Nanoseconds{1} << 61;

/// Flow runs from the CPU to the GPU. It is found by pushing and relabelling, which carries the flow of a whole chain
/// of tasks along at once, where augmenting paths would walk the chain again for each task.
class FlowNetwork {
 public:
  static constexpr size_t kGpu = 0;
  static constexpr size_t kCpu = 1;

  size_t add_vertex() {
    vertices_.emplace_back();
    return vertices_.size() - 1;
  }

  /// Costs `cost` if `on_gpu` is on the GPU and `on_cpu` on the CPU.
  void add_edge(size_t on_gpu, size_t on_cpu, Nanoseconds cost) {
    vertices_[on_cpu].edges.push_back(edges_.size());
    edges_.push_back({on_gpu, cost});
    vertices_[on_gpu].edges.push_back(edges_.size());
    edges_.push_back({on_cpu, 0});
  }

  /// Moves all the flow that can reach the GPU there. What still has a way to it is then its side of a minimum cut.
  void cut() {
    for (const size_t edge : vertices_[kCpu].edges) push(edge, edges_[edge].room);
    for (measure_heights(); !active_.empty();) {
      const size_t stale_at = steps_ + edges_.size();
      while (!active_.empty() && steps_ < stale_at) {
        const auto [wave, height, vertex] = active_.top();
        active_.pop();
        discharge(vertex, wave);
      }
      measure_heights();
    }
  }

  bool is_on_gpu(size_t vertex) const { return vertices_[vertex].height != kStranded; }
  size_t steps() const { return steps_; }

 private:
  static constexpr size_t kStranded = SIZE_MAX / 2;

  /// Edge i ^ 1 is the reverse of edge i.
  struct Edge {
    size_t to;
    Nanoseconds room;
  };
  struct Vertex {
    std::vector<size_t> edges;
    /// No edge before this one leads downhill.
    size_t next = 0;
    /// At most its distance from the GPU.
    size_t height = 0;
    Nanoseconds excess = 0;
  };

  void push(size_t edge, Nanoseconds flow) {
    edges_[edge].room -= flow;
    edges_[edge ^ 1].room += flow;
    Nanoseconds& excess = vertices_[edges_[edge].to].excess;
    excess = std::min(excess + flow, kUncuttable);
  }

  void activate(size_t vertex, int64_t wave) {
    if (vertex > kCpu && vertices_[vertex].height < kStranded) active_.emplace(wave, vertices_[vertex].height, vertex);
  }

  /// Returns whether `next` is, or could be moved to, an edge that leads downhill. If not, the vertex is raised.
  bool find_way_down(Vertex& vertex) {
    for (; vertex.next < vertex.edges.size(); ++vertex.next, ++steps_) {
      const auto [to, room] = edges_[vertex.edges[vertex.next]];
      if (room > 0 && vertices_[to].height + 1 == vertex.height) return true;
    }
    vertex.next = 0;
    vertex.height = kStranded;
    for (const size_t edge : vertex.edges) {
      if (edges_[edge].room > 0) vertex.height = std::min(vertex.height, vertices_[edges_[edge].to].height + 1);
    }
    return false;
  }

  /// A vertex that was raised waits for the next wave, so that trapped flow cannot hold up the rest.
  void discharge(size_t index, int64_t wave) {
    for (Vertex& vertex = vertices_[index]; vertex.excess > 0; ++steps_) {
      if (!find_way_down(vertex)) return activate(index, wave - 1);
      const size_t edge = vertex.edges[vertex.next];
      const auto [to, room] = edges_[edge];
      // Looking ahead keeps flow from washing back into a stretch that it has just filled.
      if (to != kGpu && !find_way_down(vertices_[to])) continue;
      if (vertices_[to].excess == 0) activate(to, wave);
      const Nanoseconds flow = std::min(room, vertex.excess);
      vertex.excess -= flow;
      push(edge, flow);
    }
  }

  void measure_heights() {
    for (Vertex& vertex : vertices_) {
      vertex.next = 0;
      vertex.height = kStranded;
    }
    vertices_[kGpu].height = 0;
    active_ = {};
    std::vector<size_t> queue{kGpu};
    for (size_t next = 0; next < queue.size(); ++next) {
      const Vertex& vertex = vertices_[queue[next]];
      if (vertex.excess > 0) activate(queue[next], 0);
      for (const size_t edge : vertex.edges) {
        const size_t from = edges_[edge].to;
        if (edges_[edge ^ 1].room == 0 || is_on_gpu(from)) continue;
        vertices_[from].height = vertex.height + 1;
        queue.push_back(from);
      }
    }
    steps_ += edges_.size();
  }

  std::vector<Edge> edges_;
  std::vector<Vertex> vertices_{2};
  /// Vertices with an excess, by wave, which counts down, and then from the highest.
  std::priority_queue<std::tuple<int64_t, size_t, size_t>> active_;
  size_t steps_ = 0;
};

size_t vertex_of(int32_t task) { return task == kAbsent ? FlowNetwork::kCpu : static_cast<size_t>(task) + 2; }

}  // namespace

std::vector<bool> cheapest_placement(const PlacementProblem& problem, size_t* steps) {
  FlowNetwork network;
  for (const TaskCosts& task : problem.tasks) {
    const size_t vertex = network.add_vertex();
    if (task.cpu > task.gpu) network.add_edge(FlowNetwork::kGpu, vertex, task.cpu - task.gpu);
    if (task.gpu > task.cpu) network.add_edge(vertex, FlowNetwork::kCpu, task.gpu - task.cpu);
  }
  // Any reader on a side drags one extra vertex there, so that the transfer is paid for once.
  for (const Transfer& transfer : problem.transfers) {
    const size_t uploaded = network.add_vertex();
    const size_t downloaded = network.add_vertex();
    network.add_edge(uploaded, vertex_of(transfer.writer), transfer.upload);
    network.add_edge(vertex_of(transfer.writer), downloaded, transfer.download);
    for (const int32_t reader : transfer.readers) {
      network.add_edge(vertex_of(reader), uploaded, kUncuttable);
      network.add_edge(downloaded, vertex_of(reader), kUncuttable);
    }
  }
  network.cut();
  if (steps != nullptr) *steps = network.steps();
  std::vector<bool> on_gpu(problem.tasks.size());
  for (int32_t task = 0; task < std::ssize(on_gpu); ++task) on_gpu[task] = network.is_on_gpu(vertex_of(task));
  return on_gpu;
}

std::vector<bool> overlapping_placement(const PlacementProblem& problem) {
  // When each task's inputs are there, and when each processor is free; the CPU's come first.
  std::vector<std::array<Nanoseconds, 2>> ready(problem.tasks.size());
  std::array<Nanoseconds, 2> idle{};
  std::vector<std::vector<const Transfer*>> written(problem.tasks.size() + 1);
  for (const Transfer& transfer : problem.transfers) written[transfer.writer + 1].push_back(&transfer);
  const auto publish = [&](int32_t writer, bool on_gpu, Nanoseconds end) {
    for (const Transfer* transfer : written[writer + 1]) {
      for (const int32_t reader : transfer->readers) {
        if (reader == kAbsent) continue;
        ready[reader][0] = std::max(ready[reader][0], end + (on_gpu ? transfer->download : 0));
        ready[reader][1] = std::max(ready[reader][1], end + (on_gpu ? 0 : transfer->upload));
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
