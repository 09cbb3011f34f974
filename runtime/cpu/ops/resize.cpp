// Resize, bilinear and nearest.

#include <cstring>
#include <utility>

#include "core/integers.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/lane_reader.h"

namespace tandem {
namespace {

constexpr const Table<BilinearKernel>* kBilinearTables[] = {TANDEM_FUNCTION_TABLES_OF(bilinears)};

size_t lane_bytes(size_t count) { return round_up(count + kLaneBlock, kLaneBlock) * sizeof(int32_t); }

/// Interpolates each input line horizontally once, and keeps it for every output line that lies next to it.
class PlannedBilinear final : public CpuKernel {
 public:
  PlannedBilinear(Chain group, const BilinearKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        reader_(kernel.lanes, group.front().input()),
        shape_(group.front().input().shape),
        rows_(resize_taps(group.front(), 1)),
        columns_(resize_taps(group.front(), 2)),
        input_line_(static_cast<size_t>(shape_.elements(2, 4))),
        output_line_(columns_.size() * shape_[3]) {
    work_.unit_cycles = static_cast<double>(output_line_);
    work_.thread_scratch = 2 * lane_bytes(output_line_) + lane_bytes(input_line_);
  }

 private:
  struct Line {
    std::byte* lanes;
    /// Among all of the input's lines.
    size_t index = SIZE_MAX;
  };

  void compute(const Task& task) const override {
    Line upper{task.scratch};
    Line lower{task.scratch + lane_bytes(output_line_)};
    std::byte* buffer = task.scratch + 2 * lane_bytes(output_line_);
    for (auto row = static_cast<size_t>(task.units.begin); std::cmp_less(row, task.units.end); ++row) {
      const ResizeTap& tap = rows_[row % rows_.size()];
      const size_t top = row / rows_.size() * shape_[1];
      if (lower.index == top + tap.low) std::swap(upper, lower);
      load(upper, top + tap.low, buffer);
      if (tap.high != tap.low) load(lower, top + tap.high, buffer);
      kernel_.down(upper.lanes, (tap.high != tap.low ? lower : upper).lanes, tap,
                   output() + row * output_line_ * size_of(kernel_.type), output_line_);
    }
  }

  void load(Line& line, size_t index, std::byte* buffer) const {
    if (std::exchange(line.index, index) == index) return;
    kernel_.across(reader_.read(input(), index * input_line_, input_line_, buffer), columns_.data(), columns_.size(),
                   shape_[3], line.lanes);
  }

  const BilinearKernel& kernel_;
  LaneReader reader_;
  Shape shape_;
  std::vector<ResizeTap> rows_, columns_;
  /// In elements.
  size_t input_line_, output_line_;
};

/// Copies whole pixels, or the previous output line where that came from the same input line.
class PlannedNearest final : public CpuKernel {
 public:
  PlannedNearest(Chain group, const CopyKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        shape_(group.front().input().shape),
        pixel_(shape_[3] * size_of(group.front().input().type)),
        rows_(resize_taps(group.front(), 1)) {
    for (const ResizeTap& tap : resize_taps(group.front(), 2))
      columns_.push_back(tap.low * static_cast<int32_t>(pixel_));
    work_.unit_cycles = static_cast<double>(columns_.size()) * (0.1 * static_cast<double>(pixel_) + 1);
  }

 private:
  void compute(const Task& task) const override {
    const size_t line = columns_.size() * pixel_;
    const std::byte* previous = nullptr;
    for (auto row = static_cast<size_t>(task.units.begin); std::cmp_less(row, task.units.end); ++row) {
      const std::byte* from =
          input() + (row / rows_.size() * shape_[1] + rows_[row % rows_.size()].low) * shape_[2] * pixel_;
      std::byte* to = output() + row * line;
      if (std::exchange(previous, from) == from) {
        std::memcpy(to, to - line, line);
      } else {
        kernel_.copy({from, 0, to, pixel_, columns_.size(), pixel_, columns_.data()});
      }
    }
  }

  const CopyKernel& kernel_;
  Shape shape_;
  size_t pixel_;
  std::vector<ResizeTap> rows_;
  /// In bytes.
  std::vector<int32_t> columns_;
};

Choice choose_resize(Chain chain, Selector& selector) {
  const Operation& operation = chain.front();
  if (std::get<Resize>(*operation.op).interpolation == Interpolation::nearest)
    return {selector.find(kCopyTables, any_kernel), pack_nothing<PlannedNearest, CopyKernel>};
  return {selector.find(kBilinearTables,
                        [&](const BilinearKernel& kernel) { return kernel.type == operation.input().type; }),
          pack_nothing<PlannedBilinear, BilinearKernel>};
}

}  // namespace

const CpuOperator kResizeOperator{choose_resize, list_tables<kBilinearTables, kCopyTables>};

}  // namespace tandem
