// TopK and Scatter.

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/errors.h"
#include "runtime/cpu/operators.h"
#include "runtime/cpu/tasks/serial_kernel.h"

namespace tandem {
namespace {

/// An element as an integer that sorts as it does. NaN is larger than any number.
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
  const int64_t magnitude = std::bit_cast<int32_t>(value) & INT32_MAX;
  return value < 0 ? -magnitude : magnitude;
}

class PlannedTopK final : public SerialKernel {
 public:
  PlannedTopK(Chain group, const KernelRow& /*row*/, ThreadPool& pool)
      : SerialKernel(group, pool),
        input_(group[0].input()),
        count_(std::get<TopK>(*group[0].op).count),
        entries_(input_.shape[-1]) {}

 private:
  Status prepare(Window /*rows*/) override {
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

/// Integers are added as unsigned, so that they wrap.
template <class T>
void add_run(const std::byte* from, size_t bytes, std::byte* to) {
  for (size_t i = 0; i < bytes / sizeof(T); ++i) reinterpret_cast<T*>(to)[i] += reinterpret_cast<const T*>(from)[i];
}

void or_run(const std::byte* from, size_t bytes, std::byte* to) {
  for (size_t i = 0; i < bytes; ++i) to[i] |= from[i];
}

class PlannedScatter final : public SerialKernel {
 public:
  PlannedScatter(Chain group, const KernelRow& /*row*/, ThreadPool& pool)
      : SerialKernel(group, pool), indices_(group[0].input(0)), output_(group[0].output()) {}

 private:
  Status prepare(Window /*rows*/) override {
    using enum DataType;
    const DataType type = output_.type;
    const auto combine = type == f32       ? add_run<float>
                         : type == i64     ? add_run<uint64_t>
                         : type == i32     ? add_run<uint32_t>
                         : type == boolean ? or_run
                                           : add_run<uint8_t>;
    const int32_t axes = indices_.shape[-1];
    const size_t run = output_.shape.elements(axes, output_.shape.rank()) * size_of(type);
    std::memset(output(), 0, output_.bytes());
    for (int64_t pick = 0; pick < indices_.shape.elements(0, indices_.shape.rank() - 1); ++pick) {
      int64_t place = 0;
      for (int32_t axis = 0; axis < axes; ++axis) {
        const int64_t index = sort_key(indices_.type, input(0), pick * axes + axis);
        if (index < 0 || index >= output_.shape[axis])
          return invalid("index ", index, " is outside axis ", axis, " of ", output_.shape);
        place = place * output_.shape[axis] + index;
      }
      combine(input(1) + pick * run, run, output() + place * run);
    }
    return {};
  }

  TensorInfo indices_, output_;
};

constexpr KernelRow kTopKRow[] = {{"top_k_portable"}};
constexpr KernelRow kScatterRow[] = {{"scatter_portable"}};

}  // namespace

const CpuOperator kTopKOperator = with_one_kernel<TopK, kTopKRow, pack_nothing<PlannedTopK, KernelRow>>();
const CpuOperator kScatterOperator = with_one_kernel<Scatter, kScatterRow, pack_nothing<PlannedScatter, KernelRow>>();

}  // namespace tandem
