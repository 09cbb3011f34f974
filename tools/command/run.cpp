#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "graph/ir/network.h"
#include "runtime/os/mapped_file.h"
#include "tools/command/commands.h"
#include "tools/command/inputs.h"
#include "tools/command/labels.h"
#include "tools/command/output_files.h"
#include "tools/command/terminal.h"
#include "tools/command/trace.h"
#include "tools/command/values.h"

namespace tandem::command {
namespace {

constexpr size_t kTopClasses = 5;
constexpr size_t kValuesShown = 8;

Result<std::vector<std::string>> labels_for(const Port& scores, const std::string& path) {
  const Shape& shape = scores.info.shape;
  if (shape.elements() == 0 || std::ranges::count_if(shape, [](int32_t extent) { return extent > 1; }) > 1) {
    return invalid("--labels needs one score for each class, but ", describe_tensor("output", 0, scores.name), " is ",
                   shape);
  }
  TANDEM_ASSIGN(const FileBytes file, map_file(path));
  Result<std::vector<std::string>> labels = read_labels(text_of(file), static_cast<size_t>(shape.elements()));
  if (!labels.ok()) return within(labels.status(), path);
  return labels;
}

void print_top_classes(const Tensor& scores, std::span<const std::string> labels) {
  // Negated, so that ascending order is best first and ties keep the classes' order. NaN comes last.
  std::vector<std::pair<double, size_t>> order(labels.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = {std::fmin(-real_at(scores, i), HUGE_VAL), i};
  std::ranges::sort(order);
  order.resize(std::min(order.size(), kTopClasses));
  for (const auto& [negated, i] : order) print_line(concat(with_decimals(real_at(scores, i), 4), "  ", labels[i]));
}

void print_first_values(size_t index, const Port& port, const Tensor& tensor) {
  const auto elements = static_cast<size_t>(port.info.shape.elements());
  std::string line = concat(describe_tensor("output", index, port.name), ": ", port.info, " =");
  for (size_t i = 0; i < std::min(elements, kValuesShown); ++i) line += concat(" ", real_at(tensor, i));
  print_line(elements > kValuesShown ? line + " ..." : line);
}

}  // namespace

Status run(const Arguments& arguments) {
  // One result comes sooner from the CPU than a driver loads.
  TANDEM_ASSIGN(const Model model, open_model(arguments, !arguments.settle));
  std::vector<Tensor> inputs(model.inputs().size());
  TANDEM_ASSIGN(Runner runner, Runner::create(model));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = *runner.input(i);
  TANDEM_TRY(read_inputs(arguments, model.inputs(), inputs));
  std::vector<std::string> labels;
  if (!arguments.labels.empty()) {
    TANDEM_ASSIGN(labels, labels_for(model.outputs()[0], arguments.labels));
  }
  model.settle();
  TANDEM_TRY(arguments.trace.empty() ? runner.run() : run_traced(runner, arguments.trace));
  print_notes(model);

  std::vector<Tensor> outputs(model.outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = *runner.output(i);
  if (!arguments.output_dir.empty()) TANDEM_TRY(write_outputs(arguments.output_dir, outputs));
  if (!labels.empty()) {
    print_top_classes(outputs[0], labels);
  } else {
    for (size_t i = 0; i < outputs.size(); ++i) print_first_values(i, model.outputs()[i], outputs[i]);
  }
  return {};
}

}  // namespace tandem::command
