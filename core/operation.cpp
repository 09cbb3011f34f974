#include "core/operation.h"

#include "core/errors.h"
#include "core/ops/binary.h"
#include "core/ops/colour.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/l2_normalize.h"
#include "core/ops/lstm.h"
#include "core/ops/min_max.h"
#include "core/ops/movement.h"
#include "core/ops/pool.h"
#include "core/ops/quantize.h"
#include "core/ops/reduce.h"
#include "core/ops/resize.h"
#include "core/ops/selection.h"
#include "core/ops/softmax.h"
#include "core/ops/spectrum.h"
#include "core/ops/unary.h"

namespace tandem {
namespace {

OpSchema any_signature(const Op& op) {
  return std::visit([](const auto& attributes) { return schema_of(attributes); }, op);
}

Status check_inputs(const OpSchema& signature, std::span<const Operand> inputs) {
  const int most = signature.inputs + signature.optional_inputs;
  if (std::ssize(inputs) < signature.inputs || std::ssize(inputs) > most) {
    const std::string count = most > signature.inputs ? concat(signature.inputs, " to ", most) : concat(most);
    return invalid("takes ", count, most == 1 ? " input" : " inputs", ", not ", inputs.size());
  }
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const TensorInfo& info = inputs[index].info;
    if (index >= signature.inputs && info.type == DataType::none) continue;
    if (const Status status = validate(info); !status.ok()) return within(status, "input ", index);
  }
  return {};
}

}  // namespace

std::string_view name_of(const Op& op) { return any_signature(op).name; }
int output_count(const Op& op) { return any_signature(op).outputs; }
bool is_view(const Op& op) { return any_signature(op).view; }

Status infer_outputs(const Op& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const OpSchema signature = any_signature(op);
  TANDEM_TRY(check_inputs(signature, inputs));
  if (std::ssize(outputs) != signature.outputs) {
    return invalid("has ", signature.outputs, signature.outputs == 1 ? " output" : " outputs", ", not ",
                   outputs.size());
  }
  TANDEM_TRY(std::visit([&](const auto& attributes) { return infer(attributes, inputs, outputs); }, op));
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (const Status status = validate(outputs[index]); !status.ok()) return within(status, "output ", index);
  }
  return {};
}

int64_t output_rows(const Operation& operation) {
  const auto rows = [&operation](const auto& attributes) -> int64_t {
    if constexpr (requires { rows_of(attributes, operation); }) {
      return rows_of(attributes, operation);
    } else {
      return line_count(operation.output().shape);
    }
  };
  return std::visit(rows, *operation.op);
}

}  // namespace tandem
