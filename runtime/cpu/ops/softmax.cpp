// Softmax of floats and 8-bit integers. normalize.cpp has the rest.

#include "core/integers.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<SoftmaxKernel>* kSoftmaxTables[] = {TANDEM_TABLES_OF(softmaxes)};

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

Choice choose_softmax(Chain chain, Selector& selector) {
  if (std::get<Softmax>(*chain.front().op).log) return {};
  const DataType type = chain.front().input().type;
  return {selector.find(kSoftmaxTables, [type](const SoftmaxKernel& kernel) { return kernel.type == type; }),
          pack_nothing<PlannedSoftmax, SoftmaxKernel>};
}

}  // namespace

const CpuOperator kSoftmaxOperator{is_one_of<Softmax>, choose_softmax,
                                   [](KernelList& kernels) { append_kernels(kSoftmaxTables, kernels); }};

}  // namespace tandem
