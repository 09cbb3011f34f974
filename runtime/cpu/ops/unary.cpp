// Unary. Floats and wide integers are computed. Types of 8 and 16 bits are looked up in a table of every result.

#include "core/ops/unary.h"
#include "runtime/cpu/ops/function_kernel.h"

namespace tandem {
namespace {

FunctionOp unary_function(DataType type) {
  if (type == DataType::i64) return FunctionOp::unary_longs;
  if (is_float(type)) return FunctionOp::unary_reals;
  return size_of(type) <= 2 ? FunctionOp::look_up : FunctionOp::unary_integers;
}

FunctionCall unary_call(const Operation& operation) {
  const auto& op = std::get<Unary>(*operation.op);
  FunctionCall call(operation, op.activation);
  call.parameters.unary = op;
  if (unary_function(operation.input().type) == FunctionOp::look_up) call.table = unary_table(operation);
  return call;
}

Choice choose_unary(Chain chain, Selector& selector) {
  return choose_function<unary_call>(unary_function(chain.front().input().type), selector);
}

}  // namespace

const CpuOperator kUnaryOperator{choose_unary, list_tables<kFunctionTables>};

}  // namespace tandem
