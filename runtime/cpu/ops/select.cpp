// Select, which takes each element from one of two broadcast inputs as a third says.

#include <algorithm>

#include "core/ops/binary.h"
#include "runtime/cpu/ops/elementwise_kernel.h"

namespace tandem {
namespace {

constexpr const Table<SelectKernel>* kSelectTables[] = {TANDEM_FUNCTION_TABLES_OF(selects)};

class PlannedSelect final : public CpuKernel {
 public:
  PlannedSelect(Chain group, const SelectKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        traversal_(broadcast_of(group.front())),
        size_(size_of(group.front().output().type)) {
    work_ = elementwise_work(group.front(), 0.5);
  }

 private:
  void compute(const Task& task) const override {
    const auto& [length, steps] = traversal_.innermost();
    const auto end = static_cast<int32_t>(task.units.end);
    for (auto position = static_cast<int32_t>(task.units.begin); position < end;) {
      const int32_t count = std::min(length - position % length, end - position);
      kernel_.select({.condition = input<uint8_t>() + traversal_.offset(position, 0),
                      .a = input(1) + traversal_.offset(position, 1) * size_,
                      .b = input(2) + traversal_.offset(position, 2) * size_,
                      .output = output() + position * size_,
                      .count = static_cast<size_t>(count),
                      .element = size_,
                      .steps = {steps[0], steps[1], steps[2]}});
      position += count;
    }
  }

  const SelectKernel& kernel_;
  Traversal traversal_;
  size_t size_;
};

Choice choose_select(Chain /*chain*/, Selector& selector) {
  return {selector.find(kSelectTables, any_kernel), pack_nothing<PlannedSelect, SelectKernel>};
}

}  // namespace

const CpuOperator kSelectOperator{choose_select, list_tables<kSelectTables>};

}  // namespace tandem
