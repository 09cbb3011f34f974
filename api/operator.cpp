#include "tandem/operator.h"

#include <array>

#include "api/handles.h"
#include "core/errors.h"
#include "graph/scheduler/trial_policy.h"
#include "runtime/boundary.h"
#include "runtime/context.h"
#include "runtime/request.h"
#include "runtime/single_kernel.h"

namespace tandem {

struct OperatorState {
  Context context;
  std::string_view name;
  std::vector<TensorInfo> outputs;
  SingleKernel kernel;
};

namespace {

Status naming(std::string_view name, const Status& status) { return status.ok() ? status : within(status, name); }

Status check_request(const Context& context, BackendKind kind, const Op& op, List<Operand> inputs,
                     List<TensorInfo> given) {
  const auto count = static_cast<size_t>(output_count(op));
  std::array<TensorInfo, 4> few;
  std::vector<TensorInfo> many(count > few.size() ? count : 0);
  const std::span outputs(many.empty() ? few.data() : many.data(), count);
  TANDEM_TRY(resolve_outputs(op, inputs, given, outputs));
  TANDEM_ASSIGN(const Backend* backend, Handles::state_of(context)->backend(kind));
  const Operation operation{&op, inputs, outputs};
  return needs_kernel(op, outputs) ? backend->select({&operation, 1}, 0).status() : Status();
}

}  // namespace

Operator::Operator() = default;
Operator::Operator(Operator&& other) noexcept = default;
Operator& Operator::operator=(Operator&& other) noexcept = default;
Operator::~Operator() = default;

Result<std::vector<TensorInfo>> Operator::infer(const Op& op, List<Operand> inputs, List<TensorInfo> outputs) {
  return without_exceptions([&]() -> Result<std::vector<TensorInfo>> {
    std::vector<TensorInfo> resolved(output_count(op));
    TANDEM_TRY(naming(name_of(op), resolve_outputs(op, inputs, outputs, resolved)));
    return resolved;
  });
}

Status Operator::check(const Context& context, BackendKind backend, const Op& op, List<Operand> inputs,
                       List<TensorInfo> outputs) {
  return without_exceptions([&] { return naming(name_of(op), check_request(context, backend, op, inputs, outputs)); });
}

Result<Operator> Operator::create(const Context& context, BackendKind backend, const Op& op, List<Operand> inputs,
                                  List<TensorInfo> outputs) {
  return without_exceptions([&]() -> Result<Operator> {
    TANDEM_ASSIGN(std::vector<TensorInfo> resolved, infer(op, inputs, outputs));
    const Result<Backend*> opened = Handles::state_of(context)->backend(backend);
    TANDEM_TRY(naming(name_of(op), opened.status()));
    if (backend == BackendKind::gpu) TANDEM_TRY(admit_driver(*Handles::state_of(context), backend));
    Result<SingleKernel> kernel = SingleKernel::create(**opened, {&op, inputs, resolved});
    Handles::state_of(context)->log().deliver();
    TANDEM_TRY(naming(name_of(op), kernel.status()));
    return Handles::make<Operator>(
        std::make_unique<OperatorState>(OperatorState{context, name_of(op), std::move(resolved), *std::move(kernel)}));
  });
}

std::span<const TensorInfo> Operator::outputs() const { return state_->outputs; }

std::string_view Operator::kernel() const { return state_->kernel.name(); }

Status Operator::run(List<Tensor> inputs, List<Tensor> outputs) {
  return without_exceptions([&] { return naming(state_->name, state_->kernel.run(inputs, outputs)); });
}

}  // namespace tandem
