#include "graph/lowering/segments.h"

#include <algorithm>
#include <numeric>

#include "core/integers.h"
#include "graph/ir/queries.h"
#include "graph/lowering/row_ranges.h"

namespace tandem {
namespace {

/// Gives split groups their ranges of rows, from the last group to the first.
class Splitter {
 public:
  Splitter(const Network& network, int64_t gpu_share)
      : network_(network), gpu_share_(gpu_share), storage_of_(find_storage(network)), needs_(network.tensors.size()) {
    for (const TensorIndex sink : sinks_of(network)) needs_[storage_of_[sink]].whole = true;
  }

  void set_rows(FusedGroup& group) const {
    const int64_t rows = rows_of(network_, group);
    if (rows == 1) return;
    const std::vector<TensorIndex>& outputs = network_.nodes[group.nodes.back()].outputs;
    const Needs& needs = needs_[outputs[0]];
    const size_t row_bytes = network_.tensors[outputs[0]].info.bytes() / static_cast<size_t>(rows);
    int64_t boundary = (rows * gpu_share_ + Assignment::kWhole / 2) / Assignment::kWhole;
    if (!needs.whole && outputs.size() == 1) {
      boundary = static_cast<int64_t>(group.on_host() ? std::min(needs.cpu_begin / row_bytes, static_cast<size_t>(rows))
                                                      : ceil_div(needs.gpu_end, row_bytes));
      group.rows =
          group.on_host() ? RowRange{std::min(boundary, rows - 1), rows} : RowRange{0, std::max<int64_t>(boundary, 1)};
      return;
    }
    boundary = std::clamp<int64_t>(boundary, 1, rows - 1);
    group.rows = group.on_host() ? RowRange{boundary, rows} : RowRange{0, boundary};
  }

  void note_reads(const FusedGroup& group, bool split) {
    for (const auto& [tensor, bytes] : reads_of(network_, group)) {
      if (tensor == kAbsent) continue;
      Needs& needs = needs_[storage_of_[tensor]];
      needs.whole = needs.whole || !split;
      if (group.on_host()) {
        needs.cpu_begin = std::min(needs.cpu_begin, bytes.begin);
      } else {
        needs.gpu_end = std::max(needs.gpu_end, bytes.end);
      }
    }
  }

 private:
  struct Needs {
    /// Whether something that is not split reads it.
    bool whole = false;
    size_t gpu_end = 0;
    size_t cpu_begin = SIZE_MAX;
  };

  const Network& network_;
  int64_t gpu_share_;
  std::vector<TensorIndex> storage_of_;
  std::vector<Needs> needs_;
};

}  // namespace

std::vector<Segment> pair_groups(const Network& network, std::span<const FusedGroup> cpu,
                                 std::span<const FusedGroup> gpu) {
  // A fused node has one reader, so following those leads to the segment's last node.
  std::vector<NodeIndex> last(network.nodes.size());
  std::iota(last.begin(), last.end(), 0);
  for (const std::span<const FusedGroup> groups : {cpu, gpu}) {
    for (const FusedGroup& group : groups) {
      for (size_t i = 1; i < group.nodes.size(); ++i) last[group.nodes[i - 1]] = group.nodes[i];
    }
  }
  for (size_t node = last.size(); node-- > 0;) last[node] = last[last[node]];
  std::vector<Segment> segments(last.size());
  for (const FusedGroup& group : cpu) segments[last[group.nodes[0]]].cpu.push_back(group);
  for (const FusedGroup& group : gpu) segments[last[group.nodes[0]]].gpu.push_back(group);
  std::erase_if(segments, [](const Segment& segment) { return segment.cpu.empty(); });
  return segments;
}

std::vector<FusedGroup> groups_for(const Network& network, std::span<const Segment> segments,
                                   const Assignment& assignment) {
  Splitter splitter(network, assignment.gpu_share);
  std::vector<FusedGroup> groups;
  for (size_t index = segments.size(); index-- > 0;) {
    const Side side = assignment.sides[index];
    const auto add = [&](const std::vector<FusedGroup>& own) {
      for (size_t i = own.size(); i-- > 0;) {
        FusedGroup& group = groups.emplace_back(own[i]);
        if (side == Side::both) splitter.set_rows(group);
        splitter.note_reads(group, side == Side::both);
      }
    };
    if (side != Side::gpu) add(segments[index].cpu);
    if (side != Side::cpu) add(segments[index].gpu);
  }
  std::ranges::reverse(groups);
  return groups;
}

}  // namespace tandem
