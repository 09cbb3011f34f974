#include "graph/tflite/sparse.h"

#include <cstring>

#include "core/errors.h"
#include "core/memory.h"

namespace tandem::tflite {
namespace {

/// One of the nested loops that visit the stored values in order.
struct Level {
  int64_t extent = 0;
  /// In elements of the dense tensor.
  int64_t stride = 0;
  bool is_compressed = false;
  std::span<const int32_t> segments, indices;
};

/// Empty if the description is not consistent.
std::vector<Level> levels_of(const Shape& shape, const SparseLayout& layout) {
  const size_t rank = shape.rank();
  const size_t count = layout.levels.size();
  if (count > 2 * rank || count != rank + layout.block_map.size() || count != layout.traversal_order.size()) return {};

  // Each axis, and then each block's axis, with the level that walks it.
  std::vector<Level> axes(count);
  std::vector<const SparseLayout::Level*> walkers(count);
  for (size_t level = 0; level < count; ++level) {
    const auto axis = static_cast<uint32_t>(layout.traversal_order[level]);
    if (axis >= count || walkers[axis] != nullptr) return {};
    walkers[axis] = &layout.levels[level];
  }
  for (int axis = 0; axis < shape.rank(); ++axis) axes[axis] = {shape[axis], shape.elements(axis + 1, shape.rank())};
  for (size_t block = rank; block < count; ++block) {
    const auto axis = static_cast<uint32_t>(layout.block_map[block - rank]);
    const int32_t size = walkers[block]->dense_size;
    if (axis >= rank || size < 1 || axes[axis].extent % size != 0) return {};
    axes[block] = {size, axes[axis].stride};
    axes[axis] = {axes[axis].extent / size, axes[axis].stride * size};
  }

  std::vector<Level> levels;
  for (size_t index = 0; index < count; ++index) {
    const SparseLayout::Level& entry = layout.levels[index];
    Level& level = levels.emplace_back(axes[layout.traversal_order[index]]);
    level.is_compressed = entry.is_compressed;
    level.segments = entry.segments;
    level.indices = entry.indices;
  }
  return levels;
}

class Scatterer {
 public:
  Scatterer(std::span<const std::byte> stored, size_t element, std::byte* dense)
      : stored_(stored), element_(element), dense_(dense) {}

  /// The `visit`-th pass over the first of `levels`, from a dense `offset`. False if it leaves any array.
  bool walk(std::span<const Level> levels, int64_t visit, int64_t offset) {
    if (levels.empty()) return place(offset);
    const Level& level = levels.front();
    int64_t begin = visit * level.extent;
    int64_t end = begin + level.extent;
    if (level.is_compressed) {
      if (visit + 1 >= std::ssize(level.segments)) return false;
      begin = level.segments[visit];
      end = level.segments[visit + 1];
      if (begin < 0 || end > std::ssize(level.indices) || end - begin > level.extent) return false;
    }
    for (int64_t at = begin; at < end; ++at) {
      const int64_t index = level.is_compressed ? level.indices[at] : at - begin;
      if (index < 0 || index >= level.extent || !walk(levels.subspan(1), at, offset + index * level.stride))
        return false;
    }
    return true;
  }

  bool has_placed_all() const { return stored_.empty(); }

 private:
  bool place(int64_t offset) {
    if (stored_.size() < element_) return false;
    std::memcpy(dense_ + offset * element_, stored_.data(), element_);
    stored_ = stored_.subspan(element_);
    return true;
  }

  std::span<const std::byte> stored_;
  size_t element_;
  std::byte* dense_;
};

}  // namespace

Result<Operand> densify(const TensorInfo& info, const SparseLayout& layout, std::span<const std::byte> stored) {
  const std::vector<Level> levels = info.bytes() > 0 ? levels_of(info.shape, layout) : std::vector<Level>();
  if (levels.empty()) return invalid("its sparse layout does not fit ", info.shape);
  TANDEM_ASSIGN(AlignedBytes dense, allocate_bytes(info.bytes()));
  std::memset(dense.get(), 0, info.bytes());
  Scatterer scatterer(stored, size_of(info.type), dense.get());
  if (!scatterer.walk(levels, 0, 0) || !scatterer.has_placed_all())
    return invalid("its sparse indices do not match its values");
  Operand operand(info);
  operand.values = std::move(dense);
  return operand;
}

}  // namespace tandem::tflite
