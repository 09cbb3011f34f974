#include "runtime/reference/reference_backend.h"

#include "core/errors.h"
#include "core/ops/gather.h"
#include "runtime/host_backend.h"
#include "runtime/reference/operators.h"

namespace tandem {
namespace {

constexpr std::string_view kKernelName = "reference";

/// The operators that run on the CPU only have nothing to be compared with.
template <class Kind>
constexpr bool kHasReference = requires(const Kind& op, const reference::Task& task) { reference::compute(op, task); };

class ReferencePlan final : public PlannedKernel {
 public:
  explicit ReferencePlan(const Operation& operation)
      : op_(*operation.op),
        inputs_(operation.inputs.begin(), operation.inputs.end()),
        outputs_(operation.outputs.begin(), operation.outputs.end()) {}

  Status run(Stream& /*stream*/, const Bindings& bindings, RowRange rows) override {
    const reference::Task task({.op = &op_, .inputs = inputs_, .outputs = outputs_}, bindings, rows);
    std::visit(
        [&task]<class Kind>(const Kind& op) {
          if constexpr (kHasReference<Kind>) reference::compute(op, task);
        },
        op_);
    if (std::holds_alternative<Gather>(op_)) {
      const reference::Elements indices = task.input(1);
      stray_ = gathering_of(task.operation())
                   .indexed.find_stray(indices.info().type, indices.as<void>(), indices.shape().elements());
    }
    return {};
  }
  Status check_indices() override { return status_of(stray_); }

 private:
  Op op_;
  std::vector<Operand> inputs_;
  std::vector<TensorInfo> outputs_;
  std::optional<StrayIndex> stray_;
};

/// Constants are read where they lie, so there is nothing to pack.
class ReferenceKernel final : public PackedKernel {
 public:
  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    return std::make_unique<ReferencePlan>(group.front());
  }
};

class ReferenceBackend final : public HostBackend {
 public:
  BackendKind kind() const override { return BackendKind::reference; }
  std::vector<KernelEntry> kernels() const override { return {{kKernelName}}; }

  Result<Selection> select(Chain chain, int choice) const override {
    if (!std::visit([]<class Kind>(const Kind&) { return kHasReference<Kind>; }, *chain.front().op))
      return unsupported("the operator runs on the CPU only");
    if (choice != 0) return unsupported("the reference backend has one kernel for each operator");
    return Selection{.kernel = kKernelName};
  }
  Result<std::unique_ptr<PackedKernel>> pack(Chain /*group*/, const Selection& /*selection*/) override {
    return std::make_unique<ReferenceKernel>();
  }
};

}  // namespace

Result<std::unique_ptr<Backend>> make_reference_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace tandem
