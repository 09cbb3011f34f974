#include "graph/planner/concat.h"

#include <algorithm>

#include "core/ops/quantize.h"
#include "graph/ir/queries.h"

namespace tandem {
namespace {

class ConcatPlanner {
 public:
  ConcatPlanner(const Network& network, std::span<const FusedGroup> groups, const Flow& flow,
                const ZeroCopyPlan& zero_copy)
      : network_(network),
        groups_(groups),
        flow_(flow),
        zero_copy_(zero_copy),
        uses_(find_uses(network)),
        concat_slots_(network.tensors.size()) {}

  /// Lays all of the group's inputs into its output, or none.
  bool place_inputs(const FusedGroup& group) {
    const Node& node = network_.nodes[group.nodes[0]];
    const auto* op = std::get_if<Concatenate>(&node.op);
    const TensorIndex whole = node.outputs[0];
    if (op == nullptr || group.nodes.size() > 1 || writer_of(whole) == nullptr) return false;
    const TensorInfo& output = network_.tensors[whole].info;
    const bool is_interleaved = output.shape.elements(0, op->axis) > 1;
    if (is_interleaved && op->axis != output.shape.rank() - 1) return false;

    const size_t pixel_bytes = size_of(output.type) * output.shape[-1];
    ConcatSlot slot{.whole = whole, .pixel_pitch = is_interleaved ? pixel_bytes : 0};
    std::vector<TensorIndex> placed;
    for (const TensorIndex input : node.inputs) {
      const TensorInfo& info = network_.tensors[input].info;
      if (info.bytes() == 0) continue;
      if (info.type != output.type || !same_quantization(info, output) || !may_move(input, group, is_interleaved)) {
        for (const TensorIndex storage : placed) concat_slots_[storage] = {};
        return false;
      }
      concat_slots_[placed.emplace_back(flow_.storage_of[input])] = slot;
      slot.offset += is_interleaved ? size_of(info.type) * info.shape[-1] : info.bytes();
    }
    return true;
  }

  std::vector<ConcatSlot> slots() && { return std::move(concat_slots_); }

 private:
  /// Null unless one device writes all of the storage, into its arena.
  const FusedGroup* writer_of(TensorIndex storage) const {
    const int32_t writer = flow_.storages[storage].device_writer;
    const bool is_plain = writer != kAbsent && !groups_[writer].rows && zero_copy_.devices[storage] == nullptr;
    return is_plain ? &groups_[writer] : nullptr;
  }

  /// Any kernel can read a tensor that stays dense, but none can read one that is interleaved.
  bool may_move(TensorIndex input, const FusedGroup& concat, bool is_interleaved) const {
    const TensorIndex storage = flow_.storage_of[input];
    const FusedGroup* writer = writer_of(storage);
    if (writer == nullptr || writer->backend != concat.backend || writer->in_place) return false;
    if (concat_slots_[storage].whole != kAbsent || flow_.storages[storage].host_needs != SIZE_MAX) return false;
    return !is_interleaved || (storage == input && uses_[input].count == 1 && writer->selection.takes_pixel_pitch);
  }

  const Network& network_;
  std::span<const FusedGroup> groups_;
  const Flow& flow_;
  const ZeroCopyPlan& zero_copy_;
  std::vector<Uses> uses_;
  std::vector<ConcatSlot> concat_slots_;
};

}  // namespace

std::vector<ConcatSlot> concat_in_place(const Network& network, std::span<FusedGroup> groups, const Flow& flow,
                                        const ZeroCopyPlan& zero_copy) {
  ConcatPlanner planner(network, groups, flow, zero_copy);
  for (FusedGroup& group : groups) group.in_place = planner.place_inputs(group);
  return std::move(planner).slots();
}

}  // namespace tandem
