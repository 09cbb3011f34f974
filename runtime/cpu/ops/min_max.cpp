// MinMax, and QuantizeMinMax and DequantizeMinMax, which convert each item of a batch with the bounds that it finds.

#include <algorithm>

#include "core/ops/min_max.h"
#include "runtime/cpu/ops/elementwise_kernel.h"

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
  return {selector.find(kMinMaxTables, any_kernel), pack_nothing<PlannedMinMax, MinMaxKernel>};
}

/// Calls the micro-kernel once for each item, since each has its own scale and offset.
class PlannedMinMaxConversion final : public CpuKernel {
 public:
  PlannedMinMaxConversion(Chain group, const ElementwiseKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool), kernel_(kernel) {
    work_ = elementwise_work(group.front());
  }

 private:
  void compute(const Task& task) const override {
    const ElementwiseTypes& types = kernel_.types;
    for (int64_t position = task.units.begin; position < task.units.end;) {
      const int64_t item = position / work_.units_per_row;
      const int64_t stop = std::min((item + 1) * work_.units_per_row, task.units.end);
      const float min = input<float>(1)[2 * item];
      const float range = input<float>(1)[2 * item + 1] - min;
      const float scale = types.op == ElementwiseOp::dequantize_min_max ? range / 255 : range > 0 ? 256 / range : 0;
      apply_dense(kernel_, input() + position * size_of(types.a), nullptr, output() + position * size_of(types.output),
                  static_cast<size_t>(stop - position), {.scale = scale, .offset = min});
      position = stop;
    }
  }

  const ElementwiseKernel& kernel_;
};

Choice choose_min_max_conversion(Chain chain, Selector& selector) {
  const Operation& operation = chain.front();
  const ElementwiseOp op =
      is_one_of<QuantizeMinMax>(*operation.op) ? ElementwiseOp::quantize_min_max : ElementwiseOp::dequantize_min_max;
  return {find_elementwise_kernel(operation, op, selector), pack_nothing<PlannedMinMaxConversion, ElementwiseKernel>};
}

}  // namespace

const CpuOperator kMinMaxOperator{choose_min_max, list_tables<kMinMaxTables>};
const CpuOperator kQuantizeMinMaxOperator{choose_min_max_conversion, list_tables<kElementwiseTables>};
const CpuOperator kDequantizeMinMaxOperator{choose_min_max_conversion, list_tables<kElementwiseTables>};

}  // namespace tandem
