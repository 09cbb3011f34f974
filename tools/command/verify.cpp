#include "tandem/inspection.h"
#include "tools/command/commands.h"
#include "tools/command/inputs.h"
#include "tools/command/terminal.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

using Lines = std::vector<std::string>;

/// Empty without --input, which has the library use seeded values.
Result<std::vector<Tensor>> given_inputs(const Arguments& arguments, const Model& model) {
  std::vector<Tensor> inputs;
  if (arguments.inputs.empty()) return inputs;
  for (const Port& port : model.inputs()) {
    TANDEM_ASSIGN(inputs.emplace_back(), Tensor::allocate(port.info));
  }
  TANDEM_TRY(read_inputs(arguments, model.inputs(), inputs));
  return inputs;
}

Status compare_kernels(const Model& model, List<Tensor> inputs, BackendKind tested, BackendKind trusted, Lines& lines) {
  TANDEM_ASSIGN(const VerifyReport report, verify_kernels(model, tested, trusted, inputs));
  if (!report.mismatch.empty()) return failure(StatusCode::device_error, report.mismatch);
  lines.push_back(concat(report.matched, " ", name_of(tested), " kernels match the ", name_of(trusted), " backend"));
  return {};
}

Status compare_outputs(const Model& model, List<Tensor> inputs, BackendKind tested, Lines& lines) {
  TANDEM_ASSIGN(const VerifyReport report, verify_outputs(model, tested, inputs));
  if (!report.mismatch.empty()) return invalid(report.mismatch, "; run this model with --precision f32");
  lines.push_back(concat(report.matched, " outputs of the ", name_of(tested), " backend match the float32 model's"));
  return {};
}

/// Fails as unavailable if `auto` leaves the GPU's driver alone.
Status check_known_fault() {
  TANDEM_ASSIGN(const DeviceReport devices, inspect_devices());
  if (devices.gpus.empty() || devices.gpus[0].known_fault.empty()) return {};
  return failure(StatusCode::unavailable, "the GPU is not verified: ", devices.gpus[0].known_fault);
}

}  // namespace

Status verify(const Arguments& arguments) {
  Arguments on_cpu = arguments;
  on_cpu.backend = BackendKind::cpu;
  TANDEM_ASSIGN(const OpenedModel opened, open_model(on_cpu));
  const Model& model = opened.model;
  TANDEM_ASSIGN(const std::vector<Tensor> inputs, given_inputs(arguments, model));

  const bool is_automatic = arguments.backend == BackendKind::automatic;
  Lines lines;
  if (arguments.backend != BackendKind::gpu) {
    TANDEM_TRY(compare_kernels(model, inputs, BackendKind::cpu, BackendKind::reference, lines));
    const BackendKind host = is_automatic ? BackendKind::cpu : arguments.backend;
    if (arguments.half_precision) TANDEM_TRY(compare_outputs(model, inputs, host, lines));
  }
  if (arguments.backend == BackendKind::gpu || is_automatic) {
    Status status = is_automatic ? check_known_fault() : Status();
    if (status.ok()) status = compare_kernels(model, inputs, BackendKind::gpu, BackendKind::cpu, lines);
    if (is_automatic && status.code() == StatusCode::unavailable) {
      print_message(concat("note: ", status.message()));
    } else {
      TANDEM_TRY(status);
      if (arguments.half_precision) TANDEM_TRY(compare_outputs(model, inputs, BackendKind::gpu, lines));
    }
  }
  for (const std::string& line : lines) print_line(line);
  return {};
}

}  // namespace tandem::command
