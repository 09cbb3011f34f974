// Permute, and Reshape where it is not a view.

#include "core/ops/movement.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/integers.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<TransposeKernel>* kTransposeTables[] = {TANDEM_TABLES_OF(transposes)};

constexpr KernelRow kCopyRows[] = {{"copy", Feature::none}};
constexpr Table<KernelRow> kCopies = kCopyRows;
constexpr const Table<KernelRow>* kCopyTables[] = {&kCopies};

constexpr size_t kLargestElement = 8;
/// The most bytes along each side of a tile, and in all of it.
constexpr size_t kTileSide = 512;
constexpr size_t kTileBytes = 32 * 1024;
/// Past this, a tensor is not in the nearer caches.
constexpr size_t kLargeTensor = 1 << 20;

class PlannedCopy final : public CpuKernel {
 public:
  PlannedCopy(Chain group, const KernelRow& /*row*/, ThreadPool& pool) : CpuKernel(group, pool) {
    const auto bytes = static_cast<int64_t>(group.front().output().bytes());
    work_ = {.units_per_row = bytes / output_rows(group.front()), .granule = 64, .unit_cycles = 0.1};
  }

 private:
  void compute(const Task& task) const override {
    std::memcpy(output() + task.units.begin, input() + task.units.begin, static_cast<size_t>(task.units.size()));
  }
};

/// A batch of matrices to transpose: their rows are the output's innermost axis, and their columns the input's. Where
/// those are the same axis, its runs are the elements of the next two.
class PlannedPermute final : public CpuKernel {
 public:
  PlannedPermute(Chain group, const TransposeKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool), kernel_(kernel), element_(size_of(group.front().input().type)) {
    Traversal order = permutation_of(group.front());
    int32_t run = 1;
    if (order.innermost().stride[0] == 1) run = order.axes[--order.rank].extent;
    element_ *= run;
    int32_t output_stride = 1;
    for (int i = order.rank - 1; i >= 0; --i) {
      Traversal::Axis& axis = order.axes[i];
      axis.stride = {axis.stride[0] / run, output_stride};
      output_stride *= axis.extent;
    }
    for (int i = 0; i < order.rank; ++i) {
      const Traversal::Axis& axis = order.axes[i];
      if (i == order.rank - 1) {
        rows_ = axis;
      } else if (axis.stride[0] == 1) {
        columns_ = axis;
        columns_outermost_ = i == 0;
      } else {
        batch_.append(axis);
      }
    }
    plan_tiles(group.front());
  }

 private:
  void plan_tiles(const Operation& operation) {
    const auto side = static_cast<int32_t>(std::max<size_t>(kTileSide / element_, 1));
    const auto area = static_cast<int32_t>(std::max<size_t>(kTileBytes / element_, 1));
    tile_rows_ = std::min(rows_.extent, std::max(std::min(side, area / 128), area / columns_.extent / 16 * 16));
    tile_rows_ = std::max(tile_rows_, 1);
    tile_columns_ = std::max(area / tile_rows_ / 16 * 16, 1);
    // Output lines that are a large power of two apart fall into one set of the cache, so tiles of a large tensor are
    // transposed in scratch, and written out in whole runs.
    staged_ = operation.output().bytes() > kLargeTensor && has_kernel() && tile_rows_ * element_ >= 128 &&
              columns_.extent > 4 && tile_rows_ != columns_.stride[1];
    work_.thread_scratch = staged_ ? tile_columns_ * staged_pitch() : 0;
    work_.slices = ceil_div(rows_.extent, tile_rows_);
    const int64_t units = batch_.positions() * columns_.extent;
    work_.units_per_row = units / output_rows(operation);
    work_.granule = std::min(tile_columns_, columns_.extent);
    work_.unit_cycles = 0.25 * static_cast<double>(element_) * rows_.extent;
  }

  bool has_kernel() const { return element_ <= kLargestElement && std::has_single_bit(element_); }
  size_t staged_pitch() const { return tile_rows_ * element_ + 16; }

  void compute(const Task& task) const override {
    if (columns_outermost_) {
      // A unit is a column of one matrix, and they count through the batch first.
      const int64_t batch = batch_.positions();
      for (int64_t item = 0; item < batch; ++item) {
        move(item,
             {ceil_div(task.units.begin - item + batch, batch) - 1, ceil_div(task.units.end - item + batch, batch) - 1},
             task);
      }
      return;
    }
    for (int64_t item = task.units.begin / columns_.extent; item * columns_.extent < task.units.end; ++item) {
      const int64_t first = item * columns_.extent;
      move(item,
           {std::max<int64_t>(task.units.begin - first, 0), std::min<int64_t>(task.units.end - first, columns_.extent)},
           task);
    }
  }

  void move(int64_t item, Window columns, const Task& task) const {
    const std::byte* from = input() + batch_.offset(item, 0) * element_;
    std::byte* to = output() + batch_.offset(item, 1) * element_;
    const size_t input_pitch = rows_.stride[0] * element_;
    const size_t output_pitch = columns_.stride[1] * element_;
    for (int64_t slice = task.slices.begin; slice < task.slices.end; ++slice) {
      const int64_t row = slice * tile_rows_;
      for (int64_t column = columns.begin; column < columns.end; column += tile_columns_) {
        move_tile({.input = from + row * input_pitch + column * element_,
                   .input_pitch = input_pitch,
                   .output = to + column * output_pitch + row * element_,
                   .output_pitch = output_pitch,
                   .rows = static_cast<size_t>(std::min<int64_t>(tile_rows_, rows_.extent - row)),
                   .columns = static_cast<size_t>(std::min<int64_t>(tile_columns_, columns.end - column))},
                  task.scratch);
      }
    }
  }

  void move_tile(const TransposeArgs& tile, std::byte* scratch) const {
    if (!has_kernel()) return move_runs(tile);
    const auto transpose = kernel_.transpose[std::countr_zero(element_)];
    if (!staged_) return transpose(tile);
    transpose({tile.input, tile.input_pitch, scratch, staged_pitch(), tile.rows, tile.columns});
    for (size_t column = 0; column < tile.columns; ++column) {
      std::memcpy(tile.output + column * tile.output_pitch, scratch + column * staged_pitch(), tile.rows * element_);
    }
  }

  void move_runs(const TransposeArgs& tile) const {
    for (size_t column = 0; column < tile.columns; ++column) {
      for (size_t row = 0; row < tile.rows; ++row) {
        std::memcpy(tile.output + column * tile.output_pitch + row * element_,
                    tile.input + row * tile.input_pitch + column * element_, element_);
      }
    }
  }

  const TransposeKernel& kernel_;
  size_t element_;
  /// With the input's strides, and then the output's.
  Traversal batch_;
  Traversal::Axis rows_, columns_;
  bool columns_outermost_ = false;
  int32_t tile_rows_ = 1, tile_columns_ = 1;
  bool staged_ = false;
};

/// Whether a permutation moves anything depends on its shapes.
Result<std::unique_ptr<PackedKernel>> pack_permute(Chain /*group*/, const KernelRow& row, ThreadPool& pool) {
  class Packed final : public PackedKernel {
   public:
    Packed(const KernelRow& chosen, ThreadPool& threads)
        : row_(static_cast<const TransposeKernel&>(chosen)), pool_(threads) {}
    Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
      if (permutation_of(group.front()).rank == 1) return std::make_unique<PlannedCopy>(group, row_, pool_);
      return std::make_unique<PlannedPermute>(group, row_, pool_);
    }

   private:
    const TransposeKernel& row_;
    ThreadPool& pool_;
  };
  return std::make_unique<Packed>(row, pool);
}

Choice choose(Chain chain, Selector& selector) {
  const auto any = [](const KernelRow&) { return true; };
  if (is_one_of<Reshape>(*chain.front().op))
    return {selector.find(kCopyTables, any), pack_nothing<PlannedCopy, KernelRow>};
  return {selector.find(kTransposeTables, any), pack_permute};
}

void list_rows(RowList& rows) {
  append_rows(kCopyTables, rows);
  append_rows(kTransposeTables, rows);
}

}  // namespace

const CpuOperator kMovementOperator{is_one_of<Reshape, Permute>, choose, list_rows};

}  // namespace tandem
