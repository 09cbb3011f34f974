// Every kind of Reduce but the mean, which is a pooling.

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/ops/reduce.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/lane_reader.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/scalar.h"

namespace tandem {
namespace {

constexpr const Table<FoldKernel>* kTables[] = {TANDEM_FUNCTION_TABLES_OF(folds)};

/// The most outputs, and the most values, that one call of a kernel takes.
constexpr int32_t kOutputs = 256;
constexpr int32_t kValues = 2048;

struct Scratch {
  int32_t values[kValues + kLaneBlock];
  int32_t totals[kOutputs + kLaneBlock];
  int32_t indices[kOutputs + kLaneBlock];
};

/// The bits of a total that has taken in nothing.
int32_t start_of(const FoldKernel& kernel) {
  const bool largest = kernel.kind == ReduceKind::maximum || kernel.kind == ReduceKind::arg_max;
  const int32_t neutral = kernel.kind == ReduceKind::product ? 1 : 0;
  if (kernel.kind <= ReduceKind::product)
    return kernel.is_real ? std::bit_cast<int32_t>(static_cast<float>(neutral)) : neutral;
  if (kernel.is_real) return std::bit_cast<int32_t>(largest ? -INFINITY : INFINITY);
  return largest ? INT32_MIN : INT32_MAX;
}

/// The innermost kept and reduced axes form dense matrices, which the kernel takes a tile at a time.
class PlannedFold final : public CpuKernel {
 public:
  PlannedFold(Chain group, const FoldKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        reader_(kernel.lanes, group.front().input()),
        reduction_(reduction_of(group.front())),
        along_(reduction_.kept.innermost().stride[0] != 1),
        is_narrow_(size_of(group.front().input().type) <= 2),
        count_(static_cast<int32_t>(reduction_.reduced.positions())),
        type_(group.front().output().type) {
    const TensorInfo& input = group.front().input();
    const TensorInfo& output = group.front().output();
    const bool sums = kernel.kind == ReduceKind::sum;
    if (is_quantized(output) && (sums || !same_quantization(input, output))) {
      requantization_ = requantization_of(input, output);
      if (sums) requantization_->input_zero_point *= count_;
    }
    work_ = {.units_per_row = reduction_.kept.positions() / reduction_.kept.axes[0].extent,
             .granule = along_ && count_ > 1024 ? 1 : 64,
             .unit_cycles = 0.5 * count_ + (along_ ? 10 : 1),
             .thread_scratch = sizeof(Scratch)};
  }

 private:
  void compute(const Task& task) const override {
    Scratch& scratch = *reinterpret_cast<Scratch*>(task.scratch);
    const int32_t line = reduction_.kept.innermost().extent;
    const int32_t most = along_ ? std::clamp(kValues / reduction_.reduced.innermost().extent, 1, kOutputs) : kOutputs;
    const auto end = static_cast<int32_t>(task.units.end);
    for (auto position = static_cast<int32_t>(task.units.begin); position < end;) {
      const int32_t outputs = std::min({most, line - position % line, end - position});
      fold(reduction_.kept.offset(position), outputs, scratch);
      if (requantization_) std::ranges::transform(std::span(scratch.totals, outputs), scratch.totals, *requantization_);
      kernel_.lanes.narrow(type_, gives_index(kernel_.kind) ? scratch.indices : scratch.totals,
                           output() + position * size_of(type_), outputs);
      position += outputs;
    }
  }

  void fold(int32_t first, int32_t outputs, Scratch& scratch) const {
    std::fill_n(scratch.totals, outputs, start_of(kernel_));
    std::fill_n(scratch.indices, outputs, 0);
    const int32_t run = reduction_.reduced.innermost().extent;
    const bool is_dense = along_ || outputs == reduction_.kept.innermost().extent;
    for (int32_t done = 0; done < count_;) {
      const int32_t steps = is_dense ? std::min(kValues / outputs, run - done % run) : 1;
      const size_t values = static_cast<size_t>(outputs) * steps;
      kernel_.fold({.values = reader_.read(input(), first + reduction_.reduced.offset(done), values, scratch.values),
                    .rows = static_cast<size_t>(along_ ? outputs : steps),
                    .length = static_cast<size_t>(along_ ? steps : outputs),
                    .along = along_,
                    .totals = scratch.totals,
                    .indices = scratch.indices,
                    .first_index = done,
                    .is_narrow_and_whole = is_narrow_ && steps == count_});
      done += steps;
    }
  }

  const FoldKernel& kernel_;
  LaneReader reader_;
  Reduction reduction_;
  /// Whether the innermost axis is reduced.
  bool along_;
  bool is_narrow_;
  int32_t count_;
  DataType type_;
  std::optional<Requantization> requantization_;
};

Choice choose(Chain chain, Selector& selector) {
  const Operation& operation = chain.front();
  if (is_scalar_work(operation)) return {};
  ReduceKind kind = std::get<Reduce>(*operation.op).kind;
  if (kind == ReduceKind::any) kind = ReduceKind::maximum;
  if (kind == ReduceKind::all) kind = ReduceKind::minimum;
  const auto matches = [&](const FoldKernel& kernel) {
    return kernel.kind == kind && kernel.is_real == is_float(operation.input().type);
  };
  return {selector.find(kTables, matches), pack_reduction<PlannedFold, FoldKernel>};
}

}  // namespace

const CpuOperator kFoldOperator{is_one_of<Reduce>, choose, [](RowList& rows) { append_rows(kTables, rows); }};

}  // namespace tandem
