// Permute, as a batch of matrix transposes that are cut into tiles to suit the caches.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/integers.h"
#include "core/memory.h"
#include "core/ops/movement.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/copying.h"

namespace tandem {
namespace {

constexpr const Table<TransposeKernel>* kTransposeTables[] = {TANDEM_TABLES_OF(transposes)};

constexpr size_t kLargestElement = 8;
/// A tile is about square, so that both sides of it are long runs of memory, and fits a second-level cache.
constexpr size_t kTileBytes = 256 * 1024;
constexpr size_t kLongestRun = 1024;
/// How many rows of a tile are transposed together.
constexpr size_t kBandRows = 32;
constexpr size_t kPrefetchRows = 8;
/// Past this, a tensor is not in the nearer caches.
constexpr size_t kLargeTensor = 1 << 20;

void prefetch(const std::byte* start, size_t bytes) {
  for (size_t i = 0; i < bytes; i += kHostAlignment) __builtin_prefetch(start + i, 0, 2);
}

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
    const auto area = static_cast<int32_t>(std::max<size_t>(kTileBytes / element_, 1));
    const auto side = static_cast<int32_t>(std::bit_floor(static_cast<uint32_t>(std::sqrt(area))));
    // A matrix that is thin one way has tiles that are long the other way.
    const auto extent = [&](int32_t own, int32_t other) {
      const int32_t run = std::max(static_cast<int32_t>(kLongestRun / element_), 1);
      return std::min(own,
                      other <= 4 ? std::max(area / 4, 1) : std::min(run, std::max(side, area / other / side * side)));
    };
    tile_rows_ = extent(rows_.extent, columns_.extent);
    tile_columns_ = extent(columns_.extent, rows_.extent);
    buffered_ = operation.output().bytes() > kLargeTensor && has_kernel() && std::min(tile_rows_, tile_columns_) > 4;
    work_.thread_scratch =
        buffered_ ? kBandRows * buffer_pitch(tile_columns_) + tile_columns_ * buffer_pitch(tile_rows_) : 0;
    work_.slices = ceil_div(rows_.extent, tile_rows_);
    const int64_t units = batch_.positions() * columns_.extent;
    work_.units_per_row = units / output_rows(operation);
    work_.granule = tile_columns_;
    work_.unit_cycles = 0.25 * static_cast<double>(element_) * rows_.extent;
  }

  bool has_kernel() const { return element_ <= kLargestElement && std::has_single_bit(element_); }
  size_t buffer_pitch(size_t elements) const { return round_up(elements * element_, kHostAlignment) | kHostAlignment; }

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

  void move(int64_t item, IndexRange columns, const Task& task) const {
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
    if (buffered_) return move_buffered(tile, scratch);
    transpose(tile);
  }

  void transpose(const TransposeArgs& args) const { kernel_.transpose[std::countr_zero(element_)](args); }

  /// Rows that are a large power of two apart fall into one set of the cache and evict each other. So such rows are
  /// touched only by whole runs, which are copied to and from scratch whose rows are an odd number of lines apart.
  void move_buffered(const TransposeArgs& tile, std::byte* scratch) const {
    const size_t input_run = tile.columns * element_;
    const size_t output_run = tile.rows * element_;
    const size_t band_pitch = buffer_pitch(tile.columns);
    const bool buffers_input = tile.input_pitch % kLongestRun == 0 && element_ < 4;
    const bool buffers_output = tile.output_pitch > output_run || output_run > kLongestRun / 4;
    std::byte* const result = buffers_output ? scratch + kBandRows * band_pitch : tile.output;
    const size_t result_pitch = buffers_output ? buffer_pitch(tile.rows) : tile.output_pitch;
    for (size_t first = 0; first < tile.rows; first += kBandRows) {
      const std::byte* const band = tile.input + first * tile.input_pitch;
      const size_t rows = std::min(kBandRows, tile.rows - first);
      for (size_t row = 0; row < rows; ++row) {
        const size_t ahead = first + row + kPrefetchRows;
        if (ahead < tile.rows) prefetch(tile.input + ahead * tile.input_pitch, input_run);
        if (buffers_input) std::memcpy(scratch + row * band_pitch, band + row * tile.input_pitch, input_run);
      }
      transpose({buffers_input ? scratch : band, buffers_input ? band_pitch : tile.input_pitch,
                 result + first * element_, result_pitch, rows, tile.columns});
    }
    for (size_t column = 0; buffers_output && column < tile.columns; ++column) {
      if (column + kPrefetchRows < tile.columns)
        prefetch(tile.output + (column + kPrefetchRows) * tile.output_pitch, output_run);
      std::memcpy(tile.output + column * tile.output_pitch, result + column * result_pitch, output_run);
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
  bool buffered_ = false;
};

/// Whether a permutation moves anything depends on its shapes.
Result<std::unique_ptr<PackedKernel>> pack_permute(Chain /*group*/, const KernelInfo& kernel, ThreadPool& pool) {
  class Packed final : public PackedKernel {
   public:
    Packed(const KernelInfo& chosen, ThreadPool& threads)
        : kernel_(static_cast<const TransposeKernel&>(chosen)), pool_(threads) {}
    Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
      if (permutation_of(group.front()).rank == 1) return std::make_unique<PlannedCopy>(group, kernel_, pool_);
      return std::make_unique<PlannedPermute>(group, kernel_, pool_);
    }

   private:
    const TransposeKernel& kernel_;
    ThreadPool& pool_;
  };
  return std::make_unique<Packed>(kernel, pool);
}

Choice choose_permute(Chain /*chain*/, Selector& selector) {
  return {selector.find(kTransposeTables, any_kernel), pack_permute};
}

}  // namespace

const CpuOperator kPermuteOperator{choose_permute, list_tables<kTransposeTables>};

}  // namespace tandem
