// Slice, Pad, Concatenate, Gather and the nearest Resize: the operators that copy runs of bytes.

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "core/integers.h"
#include "core/memory.h"
#include "core/ops/gather.h"
#include "core/ops/movement.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/copy_regions.h"

namespace tandem {
namespace {

constexpr const Table<CopyKernel>* kCopyTables[] = {TANDEM_FUNCTION_TABLES_OF(copies)};

using Pattern = std::array<std::byte, kFillPatternBytes>;

/// Every target is little-endian, so a narrower integer is the start of a wider one.
Pattern pattern_of(const void* element, size_t size) {
  Pattern pattern;
  for (size_t at = 0; at < pattern.size(); at += size) std::memcpy(&pattern[at], element, size);
  return pattern;
}

Pattern real_zeros(const TensorInfo& info) {
  const int64_t zero_point = info.quantization.zero_point();
  return pattern_of(&zero_point, size_of(info.type));
}

/// Its units are bytes.
Work copying_work(const Operation& operation) {
  return {.units_per_row = static_cast<int64_t>(operation.output().bytes()) / output_rows(operation),
          .granule = 64,
          .unit_cycles = 0.1};
}

class PlannedRegionCopy final : public CpuKernel {
 public:
  PlannedRegionCopy(Chain group, const CopyKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        regions_(copy_regions_of(group.front())),
        type_(group.front().output().type),
        border_(real_zeros(group.front().output())),
        has_value_(is_one_of<Pad>(*group.front().op) && group.front().has_input(1)) {
    const Operation& operation = group.front();
    work_ = copying_work(operation);
    if (has_value_ && needs_rescaling(operation.input(1), operation.output())) {
      value_rescaling_ = requantization_of(operation.input(1), operation.output());
    }
    for (const Operand& operand : operation.inputs) {
      Source& source = sources_.emplace_back();
      if (is_one_of<Concatenate>(*operation.op)) source.table = joining_table(operand.info, operation.output());
      if (source.table.empty()) continue;
      source.elements = static_cast<size_t>(operand.info.shape.elements());
      source.rescaled_at = work_.shared_scratch;
      work_.shared_scratch += round_up(operand.info.bytes(), kHostAlignment);
    }
  }

 private:
  struct Source {
    /// If there is one, the input goes through it into scratch memory first.
    LookupTable table;
    size_t elements = 0, rescaled_at = 0;
    const std::byte* address = nullptr;
  };

  Status prepare(RowRange /*rows*/) override {
    for (size_t i = 0; i < sources_.size(); ++i) {
      Source& source = sources_[i];
      source.address = source.table.empty() ? input(i) : shared_scratch() + source.rescaled_at;
      if (source.table.empty()) continue;
      kernel_.look_up(source.table.data(), size_of(type_), input(i), shared_scratch() + source.rescaled_at,
                      source.elements);
    }
    if (has_value_) border_ = pattern_of(input(1), size_of(type_));
    if (value_rescaling_) {
      const int32_t value =
          (*value_rescaling_)(static_cast<int32_t>(wrap_to(type_, std::bit_cast<std::array<int64_t, 4>>(border_)[0])));
      border_ = pattern_of(&value, size_of(type_));
    }
    return {};
  }

  void compute(const Task& task) const override {
    // Boxes interleave, so all of them write one piece of the output while it is in the nearest cache.
    constexpr int64_t kPiece = 16384;
    for (int64_t begin = task.units.begin; begin < task.units.end; begin += kPiece) {
      const auto end = static_cast<int32_t>(std::min(begin + kPiece, task.units.end));
      for (const CopyRegion& region : regions_) {
        const std::byte* source = region.source == CopyRegion::kFill ? border_.data() : sources_[region.source].address;
        write_region(kernel_, region, source, output(), static_cast<int32_t>(begin), end);
      }
    }
  }

  const CopyKernel& kernel_;
  std::vector<CopyRegion> regions_;
  std::vector<Source> sources_;
  DataType type_;
  Pattern border_;
  bool has_value_;
  std::optional<Requantization> value_rescaling_;
};

class PlannedGather final : public CpuKernel {
 public:
  PlannedGather(Chain group, const CopyKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        g_(gathering_of(group.front())),
        run_(g_.inner * static_cast<int32_t>(size_of(group.front().output().type))),
        has_wide_indices_(group.front().input(1).type == DataType::i64),
        zeros_(real_zeros(group.front().output())) {
    work_ = copying_work(group.front());
    work_.unit_cycles += 4.0 / run_;
  }

  Status check_indices() override { return has_stray_ ? status_of(stray_) : Status(); }

 private:
  static constexpr int32_t kBatch = 256;

  Status prepare(RowRange /*rows*/) override {
    // It is written only after a bad run, so that this object stays in the other threads' caches.
    if (has_stray_) has_stray_ = false;
    return {};
  }

  void compute(const Task& task) const override {
    const auto end = static_cast<int32_t>(task.units.end);
    for (auto at = static_cast<int32_t>(task.units.begin); at < end;) {
      // A task may start or end inside a run.
      const int32_t skipped = at % run_;
      const int32_t bytes = std::min(run_ - skipped, end - at);
      const int32_t pick = at / run_ % g_.picks;
      const int32_t count = bytes < run_ ? 1 : std::min({kBatch, g_.picks - pick, (end - at) / run_});
      const int32_t table = at / run_ / g_.picks;
      const size_t first = static_cast<size_t>(table / g_.outer * g_.picks + pick) * g_.indexed.extents.rank();
      int32_t offsets[kBatch];
      const int32_t found = has_wide_indices_ ? find(input<int64_t>(1) + first, count, offsets)
                                              : find(input<int32_t>(1) + first, count, offsets);
      CopyArgs args{zeros_.data(), 0, output() + at, static_cast<size_t>(run_), 1, static_cast<size_t>(bytes), offsets};
      if (found > 0) {
        args.from = input() + table * g_.indexed.extents.elements() * run_ + skipped;
        args.count = found;
      }
      (found > 0 ? kernel_.copy : kernel_.fill)(args);
      at += static_cast<int32_t>(args.count) * bytes;
    }
  }

  /// Stops at the first index that is out of range.
  template <class Index>
  int32_t find(const Index* indices, int32_t count, int32_t* offsets) const {
    const int coordinates = g_.indexed.extents.rank();
    for (int32_t i = 0; i < count; ++i, indices += coordinates) {
      offsets[i] = g_.indexed.place_of(indices) * run_;
      if (offsets[i] >= 0) continue;
      if (!has_stray_.exchange(true)) {
        stray_ = g_.indexed.find_stray(has_wide_indices_ ? DataType::i64 : DataType::i32, indices, coordinates);
      }
      return i;
    }
    return count;
  }

  const CopyKernel& kernel_;
  Gathering g_;
  int32_t run_;
  bool has_wide_indices_;
  Pattern zeros_;
  /// The thread that sets the flag writes the index.
  mutable std::atomic<bool> has_stray_ = false;
  mutable std::optional<StrayIndex> stray_;
};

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

Choice choose_indexing(Chain chain, Selector& selector) {
  const Op& op = *chain.front().op;
  const auto* resize = std::get_if<Resize>(&op);
  if (resize != nullptr && resize->interpolation != Interpolation::nearest) return {};
  return {selector.find(kCopyTables, [](const KernelInfo&) { return true; }),
          resize != nullptr       ? pack_nothing<PlannedNearest, CopyKernel>
          : is_one_of<Gather>(op) ? pack_nothing<PlannedGather, CopyKernel>
                                  : pack_nothing<PlannedRegionCopy, CopyKernel>};
}

}  // namespace

const CpuOperator kIndexingOperator{is_one_of<Slice, Pad, Concatenate, Gather, Resize>, choose_indexing,
                                    [](KernelList& kernels) { append_kernels(kCopyTables, kernels); }};

}  // namespace tandem
