#include "graph/planner/arena.h"

#include <algorithm>
#include <compare>
#include <map>
#include <set>

#include "core/integers.h"

namespace tandem {
namespace {

/// A best-fit allocator over an arena that grows when no gap is large enough.
class Gaps {
 public:
  uint64_t arena_bytes() const { return end_; }

  uint64_t take(uint64_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [size, offset] = *fit;
      remove(offset, size);
      if (size > bytes) add(offset + bytes, size - bytes);
      return offset;
    }
    const uint64_t offset = absorb_gap_before(end_);
    end_ = offset + bytes;
    return offset;
  }

  void give_back(uint64_t offset, uint64_t bytes) {
    uint64_t end = offset + bytes;
    if (const auto next = by_offset_.find(end); next != by_offset_.end()) {
      end += next->second;
      remove(next->first, next->second);
    }
    offset = absorb_gap_before(offset);
    add(offset, end - offset);
  }

 private:
  void add(uint64_t offset, uint64_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }
  void remove(uint64_t offset, uint64_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }
  /// Removes the gap that ends at `position`, if there is one, and returns where free memory starts.
  uint64_t absorb_gap_before(uint64_t position) {
    const auto after = by_offset_.lower_bound(position);
    if (after == by_offset_.begin()) return position;
    const auto [offset, size] = *std::prev(after);
    if (offset + size != position) return position;
    remove(offset, size);
    return offset;
  }

  std::map<uint64_t, uint64_t> by_offset_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t end_ = 0;
};

/// Ordered so that a step takes its blocks, largest first, before it gives any back.
struct Event {
  int32_t time;
  bool ends;
  int64_t minus_bytes;
  size_t block;

  auto operator<=>(const Event&) const = default;
};

ArenaLayout sweep(std::span<const Block> blocks, size_t alignment, bool backwards) {
  std::vector<Event> events;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const Block& block = blocks[i];
    const int64_t minus_bytes = -static_cast<int64_t>(round_up(block.bytes, alignment));
    if (minus_bytes == 0) continue;
    events.push_back({backwards ? -block.last_step : block.first_step, false, minus_bytes, i});
    events.push_back({backwards ? -block.first_step : block.last_step, true, minus_bytes, i});
  }
  std::ranges::sort(events);

  Gaps gaps;
  ArenaLayout layout{.offsets = std::vector<uint64_t>(blocks.size())};
  for (const Event& event : events) {
    if (event.ends) {
      gaps.give_back(layout.offsets[event.block], -event.minus_bytes);
    } else {
      layout.offsets[event.block] = gaps.take(-event.minus_bytes);
    }
  }
  layout.bytes = gaps.arena_bytes();
  return layout;
}

}  // namespace

ArenaLayout lay_out_arena(std::span<const Block> blocks, size_t alignment) {
  // A sweep fragments the arena most where tensors grow, and in most networks they grow in only one direction.
  ArenaLayout forwards = sweep(blocks, alignment, false);
  ArenaLayout backwards = sweep(blocks, alignment, true);
  return std::move(forwards.bytes <= backwards.bytes ? forwards : backwards);
}

}  // namespace tandem
