// TopK.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "runtime/cpu/operators.h"
#include "runtime/cpu/ops/serial_kernel.h"

namespace tandem {
namespace {

/// An element as an integer that sorts as it does. NaN is below any number.
int64_t sort_key(DataType type, const std::byte* elements, size_t index) {
  switch (type) {
    case DataType::u8: return reinterpret_cast<const uint8_t*>(elements)[index];
    case DataType::i8: return reinterpret_cast<const int8_t*>(elements)[index];
    case DataType::i16: return reinterpret_cast<const int16_t*>(elements)[index];
    case DataType::i32: return reinterpret_cast<const int32_t*>(elements)[index];
    case DataType::i64: return reinterpret_cast<const int64_t*>(elements)[index];
    default: break;
  }
  const float value = reinterpret_cast<const float*>(elements)[index];
  if (std::isnan(value)) return INT64_MIN;
  const int64_t magnitude = std::bit_cast<int32_t>(value) & INT32_MAX;
  return value < 0 ? -magnitude : magnitude;
}

class PlannedTopK final : public SerialKernel {
 public:
  PlannedTopK(Chain group, const KernelInfo& /*kernel*/, ThreadPool& pool)
      : SerialKernel(group, pool),
        input_(group[0].input()),
        count_(std::get<TopK>(*group[0].op).count),
        entries_(input_.shape[-1]) {}

 private:
  Status prepare(RowRange /*rows*/) override {
    const size_t element = size_of(input_.type);
    size_t written = 0;
    for (size_t start = 0; start < static_cast<size_t>(input_.shape.elements()); start += entries_.size()) {
      // Inverted keys put the largest first and leave ties to the index.
      for (size_t i = 0; i < entries_.size(); ++i) entries_[i] = {~sort_key(input_.type, input(), start + i), i};
      std::ranges::partial_sort(entries_, entries_.begin() + count_);
      for (int32_t rank = 0; rank < count_; ++rank, ++written) {
        std::memcpy(output(0) + written * element, input() + (start + entries_[rank].second) * element, element);
        output<int32_t>(1)[written] = entries_[rank].second;
      }
    }
    return {};
  }

  TensorInfo input_;
  int32_t count_;
  std::vector<std::pair<int64_t, int32_t>> entries_;
};

constexpr KernelInfo kTopKKernel[] = {{"top_k_portable"}};

}  // namespace

const CpuOperator kTopKOperator = with_one_kernel<kTopKKernel, pack_nothing<PlannedTopK, KernelInfo>>();

}  // namespace tandem
