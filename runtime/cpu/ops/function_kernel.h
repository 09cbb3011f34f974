#pragma once

// Runs a FunctionKernel, the kind of elementwise micro-kernel that takes its types as parameters, over whole tensors.
// Unary, Cast and the rarer kinds of Binary use it: each operator's file only translates its operation into a
// FunctionCall.

#include "core/lookup_table.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/broadcaster.h"

namespace tandem {

/// An operation as the arguments of a FunctionKernel.
struct FunctionCall {
  /// Fills in the types and the bounds for an operation of one input, whose results are clamped to `activation`.
  FunctionCall(const Operation& operation, const Activation& activation);

  FunctionParameters parameters;
  Traversal traversal;
  /// For FunctionOp::look_up.
  LookupTable table;
};

class PlannedFunction : public CpuKernel {
 protected:
  PlannedFunction(Chain group, const FunctionKernel& kernel, FunctionCall call, ThreadPool& pool);

 private:
  void compute(const Task& task) const override;
  /// Only for a Unary.
  void compute_fused(const FusedRows& fused) const override;

  FunctionCall call_;
  ElementwiseKernel kernel_;
  Broadcaster broadcaster_;
};

/// The selector's choice among the kernels for `op`, for an operator that `kCallOf` translates.
template <FunctionCall (*kCallOf)(const Operation&)>
Choice choose_function(FunctionOp op, Selector& selector) {
  struct Planned final : PlannedFunction {
    Planned(Chain group, const FunctionKernel& kernel, ThreadPool& pool)
        : PlannedFunction(group, kernel, kCallOf(group.front()), pool) {}
  };
  return {selector.find(kFunctionTables, [op](const FunctionKernel& kernel) { return kernel.op == op; }),
          pack_nothing<Planned, FunctionKernel>};
}

}  // namespace tandem
