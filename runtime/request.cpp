#include "runtime/request.h"

#include <algorithm>

#include "core/errors.h"

namespace tandem {

Status infer_given(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                   std::span<TensorInfo> outputs) {
  if (given.size() > outputs.size()) return invalid("has ", outputs.size(), " outputs, not ", given.size());
  std::ranges::copy(given, outputs.begin());
  return infer_outputs(op, inputs, outputs);
}

Status refuse_empty_inputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> outputs) {
  if (!needs_kernel(op, outputs)) return {};
  for (const Operand& input : inputs) {
    if (input.info.shape.elements() == 0 && input.info.type != DataType::none) {
      return unsupported("cannot compute ", outputs[0], " from the empty ", input.info);
    }
  }
  return {};
}

Status resolve_outputs(const Op& op, std::span<const Operand> inputs, std::span<const TensorInfo> given,
                       std::span<TensorInfo> outputs) {
  TANDEM_TRY(infer_given(op, inputs, given, outputs));
  return refuse_empty_inputs(op, inputs, outputs);
}

bool needs_kernel(const Op& op, std::span<const TensorInfo> outputs) {
  return !is_view(op) && std::ranges::any_of(outputs, [](const TensorInfo& info) { return info.bytes() > 0; });
}

}  // namespace tandem
