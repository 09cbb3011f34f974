// Scatter.

#include <cstring>

#include "core/errors.h"
#include "runtime/cpu/operators.h"
#include "runtime/cpu/tasks/serial_kernel.h"

namespace tandem {
namespace {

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
        const int64_t at = pick * axes + axis;
        const int64_t index = indices_.type == i64 ? input<int64_t>(0)[at] : input<int32_t>(0)[at];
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

constexpr KernelRow kScatterRow[] = {{"scatter_portable"}};

}  // namespace

const CpuOperator kScatterOperator = with_one_kernel<Scatter, kScatterRow, pack_nothing<PlannedScatter, KernelRow>>();

}  // namespace tandem
