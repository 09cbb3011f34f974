#include "runtime/cpu/ops/function_kernel.h"

#include <utility>

#include "runtime/cpu/ops/elementwise_kernel.h"

namespace tandem {

FunctionCall::FunctionCall(const Operation& operation, const Activation& activation)
    : traversal{.axes = {{{static_cast<int32_t>(operation.output().shape.elements()), {1}}}}} {
  const DataType output = operation.output().type;
  parameters.types = {.a = operation.input().type, .output = output};
  parameters.activation = activation;
  parameters.requantization.range = activation_range(activation, {output});
  parameters.bounds = plain_bounds(activation, output);
}

PlannedFunction::PlannedFunction(Chain group, const FunctionKernel& kernel, FunctionCall call, ThreadPool& pool)
    : CpuKernel(group, pool),
      call_(std::move(call)),
      kernel_{kernel, call_.parameters.types, kLaneBlock, kernel.apply},
      broadcaster_(kernel_, call_.traversal) {
  call_.parameters.table = call_.table.data();
  const bool is_costly = kernel.op == FunctionOp::binary_quantized || call_.parameters.unary.kind >= UnaryKind::sqrt;
  work_ = elementwise_work(group.front(), is_costly ? 2 : 0.5);
  work_.thread_scratch = broadcaster_.scratch_bytes();
}

void PlannedFunction::compute(const Task& task) const {
  const std::byte* b = call_.parameters.types.b == DataType::none ? nullptr : input(1);
  broadcaster_.run({input(0), b}, output(), task.units, call_.parameters, task.scratch);
}

void PlannedFunction::compute_fused(const FusedRows& fused) const {
  apply_dense(kernel_, fused.source, nullptr, fused.target, fused.rows.size() * work_.units_per_row, call_.parameters);
}

}  // namespace tandem
