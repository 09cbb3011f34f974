#include "graph/tflite/sparse.h"

#include <cstring>

#include "core/errors.h"
#include "core/memory.h"
#include "graph/tflite/tensors.h"

namespace tandem::tflite {
namespace {

/// One of the nested loops that visit the stored values in order.
struct Level {
  int64_t extent = 0;
  /// In elements of the dense tensor.
  int64_t stride = 0;
  bool is_compressed = false;
  std::vector<int64_t> segments, indices;
};

template <class Table>
std::vector<int64_t> values_of(const void* table) {
  const auto* const values = static_cast<const Table*>(table)->values();
  return values != nullptr ? std::vector<int64_t>(values->begin(), values->end()) : std::vector<int64_t>();
}

std::vector<int64_t> read_indices(Indices type, const void* table) {
  if (table == nullptr) return {};
  if (type == Indices::Int32Indices) return values_of<Int32Indices>(table);
  if (type == Indices::Uint16Indices) return values_of<Uint16Indices>(table);
  return type == Indices::Uint8Indices ? values_of<Uint8Indices>(table) : std::vector<int64_t>();
}

/// Empty if the description is not consistent.
std::vector<Level> levels_of(const Shape& shape, const SparsityEntry& sparsity) {
  const uint32_t rank = shape.rank();
  const uint32_t count = length_of(sparsity.levels());
  if (count > 2 * rank || count != rank + length_of(sparsity.block_map()) ||
      count != length_of(sparsity.traversal_order()))
    return {};

  // Each axis, and then each block's axis, with the level that walks it.
  std::vector<Level> axes(count);
  std::vector<const SparseLevel*> walkers(count);
  for (uint32_t level = 0; level < count; ++level) {
    const auto axis = static_cast<uint32_t>(sparsity.traversal_order()->Get(level));
    if (axis >= count || walkers[axis] != nullptr) return {};
    walkers[axis] = sparsity.levels()->Get(level);
  }
  for (int axis = 0; axis < shape.rank(); ++axis) axes[axis] = {shape[axis], shape.elements(axis + 1, shape.rank())};
  for (uint32_t block = rank; block < count; ++block) {
    const auto axis = static_cast<uint32_t>(sparsity.block_map()->Get(block - rank));
    const int32_t size = walkers[block]->dense_size();
    if (axis >= rank || size < 1 || axes[axis].extent % size != 0) return {};
    axes[block] = {size, axes[axis].stride};
    axes[axis] = {axes[axis].extent / size, axes[axis].stride * size};
  }

  std::vector<Level> levels;
  for (uint32_t index = 0; index < count; ++index) {
    const SparseLevel& entry = *sparsity.levels()->Get(index);
    Level& level = levels.emplace_back(axes[sparsity.traversal_order()->Get(index)]);
    level.is_compressed = entry.is_compressed();
    level.segments = read_indices(entry.segments_type(), entry.segments());
    level.indices = read_indices(entry.indices_type(), entry.indices());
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

Result<Operand> densify(const TensorInfo& info, const SparsityEntry& sparsity, std::span<const std::byte> stored) {
  const std::vector<Level> levels = info.bytes() > 0 ? levels_of(info.shape, sparsity) : std::vector<Level>();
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
