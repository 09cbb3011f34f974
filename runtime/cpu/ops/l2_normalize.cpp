// L2Normalize.

#include "core/ops/l2_normalize.h"
#include "runtime/cpu/ops/normalize_kernel.h"

namespace tandem {
namespace {

class PlannedL2Normalize final : public PlannedNormalize {
 public:
  PlannedL2Normalize(Chain group, const NormalizeKernel& kernel, ThreadPool& pool)
      : PlannedNormalize(group, kernel, pool) {
    if (!is_float(group.front().input().type)) normalization_ = normalization_of(group.front());
  }

 private:
  void normalize_floats(const float* from, float* to, size_t rows) const override {
    kernel_.l2_normalize(from, to, rows, length_);
  }

  void normalize_quantized(std::span<int32_t> row) const override {
    const int32_t zero_point = normalization_.input_zero_point;
    int64_t squares = 0;
    for (int32_t& x : row) {
      x -= zero_point;
      squares += int64_t{x} * x;
    }
    kernel_.rescale(row.data(), row.size(), divided_by_root(normalization_.multiplier, squares));
  }

  Requantization normalization_;
};

Choice choose_l2_normalize(Chain /*chain*/, Selector& selector) {
  return {selector.find(kNormalizeTables, any_kernel), pack_nothing<PlannedL2Normalize, NormalizeKernel>};
}

}  // namespace

const CpuOperator kL2NormalizeOperator{choose_l2_normalize, list_tables<kNormalizeTables>};

}  // namespace tandem
