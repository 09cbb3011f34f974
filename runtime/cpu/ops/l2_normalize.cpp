// L2Normalize, the logarithm of Softmax, and Softmax of int16.

#include <algorithm>
#include <optional>

#include "core/ops/l2_normalize.h"
#include "core/ops/softmax.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"

namespace tandem {
namespace {

constexpr const Table<NormalizeKernel>* kNormalizeTables[] = {TANDEM_FUNCTION_TABLES_OF(normalizers)};

class PlannedNormalize final : public CpuKernel {
 public:
  PlannedNormalize(Chain group, const NormalizeKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        type_(group.front().input().type),
        length_(group.front().input().shape[-1]) {
    if (const auto* softmax = std::get_if<Softmax>(group.front().op)) softmax_ = *softmax;
    work_.unit_cycles = 4.0 * static_cast<double>(length_) + 60;
    if (is_float(type_)) return;
    if (softmax_) quantized_ = quantized_softmax_of(group.front());
    normalization_ = normalization_of(group.front());
    work_.thread_scratch = (length_ + kLaneBlock) * sizeof(int32_t);
  }

 private:
  void compute(const Task& task) const override {
    const size_t first = static_cast<size_t>(task.units.begin) * length_;
    const auto rows = static_cast<size_t>(task.units.size());
    if (is_float(type_)) {
      if (!softmax_) return kernel_.l2_normalize(input<float>() + first, output<float>() + first, rows, length_);
      return kernel_.log_softmax(input<float>() + first, output<float>() + first, rows, length_, softmax_->beta);
    }
    const std::span lanes(reinterpret_cast<int32_t*>(task.scratch), length_);
    const int32_t zero_point = normalization_.output_zero_point;
    const auto [min, max] = normalization_.range;
    for (size_t row = 0; row < rows; ++row) {
      const size_t offset = (first + row * length_) * size_of(type_);
      kernel_.lanes.widen(type_, input() + offset, lanes.data(), length_);
      softmax_ ? softmax_steps(lanes) : l2_steps(lanes);
      for (int32_t& x : lanes) x = std::clamp(x, min - zero_point, max - zero_point) + zero_point;
      kernel_.lanes.narrow(type_, lanes.data(), output() + offset, length_);
    }
  }

  // These take a row of stored values to steps of the output from its zero point.

  void l2_steps(std::span<int32_t> row) const {
    const int32_t zero_point = normalization_.input_zero_point;
    int64_t squares = 0;
    for (int32_t& x : row) {
      x -= zero_point;
      squares += int64_t{x} * x;
    }
    kernel_.rescale(row.data(), row.size(), divided_by_root(normalization_.multiplier, squares));
  }

  void softmax_steps(std::span<int32_t> row) const {
    const int32_t largest = std::ranges::max(row);
    const bool log = softmax_->log;
    int64_t sum = 0;
    for (int32_t& x : row) {
      const int32_t exponential = quantized_.exponential(largest - x);
      sum += exponential;
      x = log ? largest - x : exponential;
    }
    kernel_.rescale(row.data(), row.size(), log ? quantized_.distance_steps : quantized_.row_multiplier(sum));
    if (!log) return;
    const int64_t offset = int64_t{quantized_.row_logarithm(sum)} + 128;
    for (int32_t& x : row) x = -static_cast<int32_t>((x + offset) >> 8);
  }

  const NormalizeKernel& kernel_;
  DataType type_;
  size_t length_;
  /// Empty for L2Normalize.
  std::optional<Softmax> softmax_;
  QuantizedSoftmax quantized_;
  Requantization normalization_;
};

Choice choose_normalize(Chain chain, Selector& selector) {
  const auto* softmax = std::get_if<Softmax>(chain.front().op);
  const bool fits = softmax == nullptr || softmax->log || chain.front().input().type == DataType::i16;
  return {selector.find(kNormalizeTables, [fits](const KernelInfo&) { return fits; }),
          pack_nothing<PlannedNormalize, NormalizeKernel>};
}

}  // namespace

const CpuOperator kNormalizeOperator{is_one_of<Softmax, L2Normalize>, choose_normalize,
                                     [](KernelList& kernels) { append_kernels(kNormalizeTables, kernels); }};

}  // namespace tandem
