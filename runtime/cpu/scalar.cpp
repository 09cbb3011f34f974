#include "runtime/cpu/scalar.h"

#include "core/ops/binary.h"
#include "runtime/cpu/operators.h"
#include "runtime/reference/reference_backend.h"

namespace tandem {
namespace {

constexpr KernelRow kRows[] = {{"scalar_portable", Feature::none}};
constexpr Table<KernelRow> kTable = kRows;
constexpr const Table<KernelRow>* kTables[] = {&kTable};

bool is_scalar_binary(BinaryKind kind, const TensorInfo& input) {
  if (is_float(input.type) || is_quantized(input)) return false;
  if (input.type == DataType::i64) return true;
  if (kind <= BinaryKind::multiply) return input.type == DataType::i8;
  return kind != BinaryKind::maximum && kind != BinaryKind::minimum && !gives_bool(kind);
}

/// Whether more than the low 32 bits of an int64 matter.
bool is_scalar_cast(DataType from, DataType to) {
  if (from == DataType::i64) return is_float(to) || to == DataType::i64 || to == DataType::boolean;
  return is_float(from) && to == DataType::i64;
}

class UnlessEmpty final : public PackedKernel {
 public:
  explicit UnlessEmpty(std::unique_ptr<PackedKernel> usual) : usual_(std::move(usual)) {}
  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    return (group.front().input().shape.elements() > 0 ? usual_ : scalar_)->plan(group);
  }

 private:
  std::unique_ptr<PackedKernel> usual_, scalar_ = make_reference_kernel();
};

Result<std::unique_ptr<PackedKernel>> pack(Chain /*group*/, const KernelRow& /*row*/, ThreadPool& /*pool*/) {
  return make_reference_kernel();
}

Choice choose(Chain chain, Selector& selector) {
  return {selector.find(kTables, [chain](const KernelRow&) { return is_scalar_work(chain.front()); }), pack};
}

}  // namespace

bool is_scalar_work(const Operation& operation) {
  const TensorInfo& input = operation.input();
  if (const auto* binary = std::get_if<Binary>(operation.op)) return is_scalar_binary(binary->kind, input);
  if (is_one_of<Cast>(*operation.op)) return is_scalar_cast(input.type, operation.output().type);
  if (const auto* reduce = std::get_if<Reduce>(operation.op)) {
    if (reduce->kind == ReduceKind::mean && input.type == DataType::i32) return true;
    if (reduce->kind == ReduceKind::product && is_quantized(input)) return true;
  }
  return input.type == DataType::i64;
}

Result<std::unique_ptr<PackedKernel>> unless_empty(Result<std::unique_ptr<PackedKernel>> packed) {
  if (!packed.ok()) return packed;
  return std::make_unique<UnlessEmpty>(*std::move(packed));
}

const CpuOperator kScalarOperator{is_one_of<Binary, Unary, Cast, Reduce>, choose,
                                  [](RowList& rows) { append_rows(kTables, rows); }};

}  // namespace tandem
