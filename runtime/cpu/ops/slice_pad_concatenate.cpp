// Slice, Pad and Concatenate, which all copy the regions that copy_regions.h works out.

#include <algorithm>
#include <bit>
#include <optional>

#include "core/integers.h"
#include "core/memory.h"
#include "core/ops/movement.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/copy_regions.h"
#include "runtime/cpu/ops/copying.h"

namespace tandem {
namespace {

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
      if (is_one_of<Concatenate>(*operation.op)) source.table = concat_rescale_table(operand.info, operation.output());
      if (source.table.empty()) continue;
      source.elements = static_cast<size_t>(operand.info.shape.elements());
      source.rescaled_at = work_.shared_scratch;
      work_.shared_scratch += round_up(operand.info.bytes(), kHostAlignment);
    }
  }

 private:
  struct Source {
    /// Unless this is empty, the input has another scale than the output, and is first looked up into scratch memory.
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
    // Regions interleave, so all of them write one piece of the output while it is in the nearest cache.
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
  FillPattern border_;
  bool has_value_;
  std::optional<Requantization> value_rescaling_;
};

Choice choose_region_copy(Chain /*chain*/, Selector& selector) {
  return {selector.find(kCopyTables, any_kernel), pack_nothing<PlannedRegionCopy, CopyKernel>};
}

}  // namespace

const CpuOperator kSliceOperator{choose_region_copy, list_tables<kCopyTables>};
const CpuOperator kPadOperator{choose_region_copy, list_tables<kCopyTables>};
const CpuOperator kConcatenateOperator{choose_region_copy, list_tables<kCopyTables>};

}  // namespace tandem
