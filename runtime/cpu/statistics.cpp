// Softmax and MinMax.

#include "core/integers.h"
#include "core/ops/min_max.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<SoftmaxKernel>* kSoftmaxTables[] = {TANDEM_TABLES_OF(softmaxes)};
constexpr const Table<BoundsKernel>* kBoundsTables[] = {TANDEM_TABLES_OF(bounds)};

class PlannedSoftmax final : public CpuKernel {
 public:
  PlannedSoftmax(Chain group, const SoftmaxKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        length_(group.front().input().shape[-1]),
        beta_(std::get<Softmax>(*group.front().op).beta) {
    work_.unit_cycles = 3.0 * static_cast<double>(length_) + 40;
    if (is_float(kernel.type)) return;
    quantized_ = quantized_softmax_of(group.front());
    work_.thread_scratch = round_up(length_, kSoftmaxBlock) * sizeof(int32_t);
  }

 private:
  void compute(const Task& task) const override {
    const size_t offset = static_cast<size_t>(task.units.begin) * length_ * size_of(kernel_.type);
    kernel_.softmax({.input = input() + offset,
                     .output = output() + offset,
                     .rows = static_cast<size_t>(task.units.size()),
                     .length = length_,
                     .beta = beta_,
                     .quantized = &quantized_,
                     .exponentials = quantized_.exponentials.data(),
                     .range = range_of(kernel_.type),
                     .scratch = reinterpret_cast<int32_t*>(task.scratch)});
  }

  const SoftmaxKernel& kernel_;
  size_t length_;
  float beta_;
  QuantizedSoftmax quantized_;
};

class PlannedMinMax final : public CpuKernel {
 public:
  PlannedMinMax(Chain group, const BoundsKernel& kernel, ThreadPool& pool)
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

  const BoundsKernel& kernel_;
  size_t item_size_;
};

Choice choose_softmax(Chain chain, Selector& selector) {
  if (std::get<Softmax>(*chain.front().op).log) return {};
  const DataType type = chain.front().input().type;
  return {selector.find(kSoftmaxTables, [type](const SoftmaxKernel& kernel) { return kernel.type == type; }),
          pack_nothing<PlannedSoftmax, SoftmaxKernel>};
}

Choice choose_min_max(Chain /*chain*/, Selector& selector) {
  return {selector.find(kBoundsTables, [](const BoundsKernel&) { return true; }),
          pack_nothing<PlannedMinMax, BoundsKernel>};
}

}  // namespace

const CpuOperator kSoftmaxOperator{is_one_of<Softmax>, choose_softmax,
                                   [](RowList& rows) { append_rows(kSoftmaxTables, rows); }};
const CpuOperator kMinMaxOperator{is_one_of<MinMax>, choose_min_max,
                                  [](RowList& rows) { append_rows(kBoundsTables, rows); }};

}  // namespace tandem
