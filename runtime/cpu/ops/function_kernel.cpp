// Unary, Cast, Select, and the kinds and types of Binary that have no ElementwiseKernel.

#include <algorithm>

#include "core/ops/unary.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/broadcaster.h"

namespace tandem {
namespace {

constexpr const Table<FunctionKernel>* kFunctionTables[] = {TANDEM_FUNCTION_TABLES_OF(functions)};
constexpr const Table<SelectKernel>* kSelectTables[] = {TANDEM_FUNCTION_TABLES_OF(selects)};

/// For a power of float32 that is a few multiplications, and otherwise 0.
int32_t whole_exponent(const Binary& op, const Operation& operation) {
  const TensorInfo& b = operation.input(1);
  if (op.kind != BinaryKind::power || b.type != DataType::f32 || !operation.is_constant(1) || b.shape.elements() != 1)
    return 0;
  const float exponent = *operation.constant<float>(1);
  return exponent == 2 || exponent == 3 || exponent == 4 ? static_cast<int32_t>(exponent) : 0;
}

/// Whether more than the low 32 bits of an int64 matter.
bool is_long_cast(DataType from, DataType to) {
  if (from == DataType::i64) return is_float(to) || to == DataType::i64 || to == DataType::boolean;
  return is_float(from) && to == DataType::i64;
}

FunctionOp function_of(const Operation& operation) {
  const TensorInfo& input = operation.input();
  if (const auto* binary = std::get_if<Binary>(operation.op)) {
    if (whole_exponent(*binary, operation) != 0) return FunctionOp::whole_power;
    if (is_float(input.type)) return FunctionOp::binary_reals;
    if (is_quantized(input)) return FunctionOp::binary_quantized;
    return input.type == DataType::i64 ? FunctionOp::binary_longs : FunctionOp::binary_integers;
  }
  if (is_one_of<Cast>(*operation.op)) {
    return is_long_cast(input.type, operation.output().type) ? FunctionOp::cast_longs : FunctionOp::cast;
  }
  if (input.type == DataType::i64) return FunctionOp::unary_longs;
  if (is_float(input.type)) return FunctionOp::unary_reals;
  return size_of(input.type) <= 2 ? FunctionOp::look_up : FunctionOp::unary_integers;
}

FunctionParameters parameters_of(const Operation& operation, FunctionOp function) {
  FunctionParameters p;
  p.types = {.a = operation.input().type, .output = operation.output().type};
  if (const auto* binary = std::get_if<Binary>(operation.op)) {
    if (function != FunctionOp::whole_power) p.types.b = p.types.a;
    p.activation = binary->activation;
    p.binary = binary->kind;
    p.overflow = binary->overflow;
    p.quantized = quantized_binary_of(operation);
    p.exponent = whole_exponent(*binary, operation);
  } else if (const auto* unary = std::get_if<Unary>(operation.op)) {
    p.activation = unary->activation;
    p.unary = *unary;
  }
  p.requantization.range = activation_range(p.activation, {p.types.output});
  p.bounds = plain_bounds(p.activation, p.types.output);
  return p;
}

Traversal traversal_of(const Operation& operation) {
  if (is_one_of<Binary>(*operation.op)) return broadcast_of(operation);
  return {.axes = {{{static_cast<int32_t>(operation.output().shape.elements()), {1}}}}};
}

Work work_of(const Operation& operation, double element_cycles) {
  return {.units_per_row = operation.output().shape.elements() / output_rows(operation),
          .granule = 64,
          .unit_cycles = element_cycles};
}

class PlannedFunction final : public CpuKernel {
 public:
  PlannedFunction(Chain group, const FunctionKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        parameters_(parameters_of(group.front(), kernel.op)),
        kernel_{kernel, parameters_.types, kLaneBlock, kernel.apply},
        broadcaster_(kernel_, traversal_of(group.front())) {
    if (kernel.op == FunctionOp::look_up) table_ = unary_table(group.front());
    parameters_.table = table_.data();
    const bool is_costly = kernel.op == FunctionOp::binary_quantized || parameters_.unary.kind >= UnaryKind::sqrt;
    work_ = work_of(group.front(), is_costly ? 2 : 0.5);
    work_.thread_scratch = broadcaster_.scratch_bytes();
  }

 private:
  void compute(const Task& task) const override {
    const std::byte* b = parameters_.types.b == DataType::none ? nullptr : input(1);
    broadcaster_.run({input(0), b}, output(), task.units, parameters_, task.scratch);
  }

  /// For a Unary.
  void compute_fused(const FusedRows& fused) const override {
    apply_dense(kernel_, fused.source, nullptr, fused.target, fused.rows.size() * work_.units_per_row, parameters_);
  }

  FunctionParameters parameters_;
  ElementwiseKernel kernel_;
  Broadcaster broadcaster_;
  LookupTable table_;
};

class PlannedSelect final : public CpuKernel {
 public:
  PlannedSelect(Chain group, const SelectKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        kernel_(kernel),
        traversal_(broadcast_of(group.front())),
        size_(size_of(group.front().output().type)) {
    work_ = work_of(group.front(), 0.5);
  }

 private:
  void compute(const Task& task) const override {
    const auto& [length, steps] = traversal_.innermost();
    const auto end = static_cast<int32_t>(task.units.end);
    for (auto position = static_cast<int32_t>(task.units.begin); position < end;) {
      const int32_t count = std::min(length - position % length, end - position);
      kernel_.select({.condition = input<uint8_t>() + traversal_.offset(position, 0),
                      .a = input(1) + traversal_.offset(position, 1) * size_,
                      .b = input(2) + traversal_.offset(position, 2) * size_,
                      .output = output() + position * size_,
                      .count = static_cast<size_t>(count),
                      .element = size_,
                      .steps = {steps[0], steps[1], steps[2]}});
      position += count;
    }
  }

  const SelectKernel& kernel_;
  Traversal traversal_;
  size_t size_;
};

Choice choose_function(Chain chain, Selector& selector) {
  const Operation& operation = chain.front();
  const auto* binary = std::get_if<Binary>(operation.op);
  const TensorInfo& input = operation.input();
  const bool has_elementwise_kernel =
      is_quantized(input) || (input.type != DataType::i8 && input.type != DataType::i64);
  if (binary != nullptr && binary->kind <= BinaryKind::multiply && has_elementwise_kernel) return {};
  const FunctionOp op = function_of(operation);
  return {selector.find(kFunctionTables, [op](const FunctionKernel& kernel) { return kernel.op == op; }),
          pack_nothing<PlannedFunction, FunctionKernel>};
}

Choice choose_select(Chain /*chain*/, Selector& selector) {
  return {selector.find(kSelectTables, [](const KernelInfo&) { return true; }),
          pack_nothing<PlannedSelect, SelectKernel>};
}

}  // namespace

const CpuOperator kFunctionOperator{is_one_of<Binary, Unary, Cast>, choose_function,
                                    [](KernelList& kernels) { append_kernels(kFunctionTables, kernels); }};
const CpuOperator kSelectOperator{is_one_of<Select>, choose_select,
                                  [](KernelList& kernels) { append_kernels(kSelectTables, kernels); }};

}  // namespace tandem
