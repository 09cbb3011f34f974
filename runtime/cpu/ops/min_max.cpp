// MinMax.

#include "core/ops/min_max.h"

#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<MinMaxKernel>* kMinMaxTables[] = {TANDEM_TABLES_OF(min_maxes)};

class PlannedMinMax final : public CpuKernel {
 public:
  PlannedMinMax(Chain group, const MinMaxKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        item_size_(static_cast<size_t>(item_size(group.front().input().shape))) {
    work_.unit_cycles = 0.25 * static_cast<double>(item_size_) + 20;
  }

 private:
  void compute(const Task& task) const override {
    for (int64_t item = task.units.begin; item < task.units.end; ++item) {
      kernel_.find(input<float>() + item * item_size_, item_size_, output<float>() + 2 * item);
    }
  }

  const MinMaxKernel& kernel_;
  size_t item_size_;
};

Choice choose_min_max(Chain /*chain*/, Selector& selector) {
  return {selector.find(kMinMaxTables, [](const MinMaxKernel&) { return true; }),
          pack_nothing<PlannedMinMax, MinMaxKernel>};
}

}  // namespace

const CpuOperator kMinMaxOperator{is_one_of<MinMax>, choose_min_max,
                                  [](KernelList& kernels) { append_kernels(kMinMaxTables, kernels); }};

}  // namespace tandem
