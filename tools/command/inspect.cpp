#include "api/model.h"
#include "core/errors.h"
#include "graph/lowering/pins.h"
#include "tools/command/commands.h"
#include "tools/command/dot.h"
#include "tools/command/json.h"
#include "tools/command/node_report.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

Json json_of(std::span<const Port> ports) {
  Json list = Json::array();
  for (const auto& [name, info] : ports) {
    Json port =
        Json::object().set("name", name).set("type", name_of(info.type)).set("shape", Json::array_of(info.shape));
    if (info.quantization && !info.quantization.is_per_channel()) {
      port.set("scale", double{info.quantization.scale()}).set("zero_point", info.quantization.zero_point());
    }
    list.push(port);
  }
  return list;
}

void print_as_json(const Model& model, const Plan& plan, std::span<const NodeReport> reports) {
  Json nodes = Json::array();
  for (const NodeReport& node : reports) {
    Json entry = Json::object().set("index", node.index).set("op", node.op).set("name", node.output->name);
    entry.set("shape", Json::array_of(node.output->info.shape)).set("backend", node.backend).set("kernel", node.kernel);
    if (node.fused_into != kAbsent) entry.set("fused_into", node.fused_into);
    if (!node.cpu_kernel.empty()) entry.set("cpu_kernel", node.cpu_kernel);
    const auto& [costs, reason] = node.decision;
    if (costs.cpu != kImpossible) entry.set("cpu_ms", in_milliseconds(costs.cpu));
    if (costs.gpu != kImpossible) entry.set("gpu_ms", in_milliseconds(costs.gpu));
    nodes.push(entry.set("reason", reason));
  }
  Json::object()
      .set("inputs", json_of(model.inputs()))
      .set("outputs", json_of(model.outputs()))
      .set("arena_bytes", plan.arena_bytes())
      .set("nodes", nodes)
      .print();
}

void print_ports(std::string_view role, std::span<const Port> ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const Quantization& quantization = ports[i].info.quantization;
    std::string line = concat(describe_tensor(role, i, ports[i].name), ": ", ports[i].info);
    if (quantization && !quantization.is_per_channel()) {
      line += concat(", scale ", quantization.scale(), ", zero point ", quantization.zero_point());
    }
    print_line(line);
  }
}

std::string cost_text(Nanoseconds cost) { return cost == kImpossible ? "-" : with_decimals(in_milliseconds(cost), 3); }

void print_as_text(const Model& model, const Plan& plan, std::span<const NodeReport> reports) {
  print_ports("input", model.inputs());
  print_ports("output", model.outputs());
  print_line(concat("arena: ", plan.arena_bytes(), " bytes"));
  print_line("");
  std::vector<std::vector<std::string>> rows{
      {"node", "operator", "output", "backend", "kernel", "cpu ms", "gpu ms", "reason", "name"}};
  for (const NodeReport& node : reports) {
    rows.push_back({concat(node.index), concat(node.op), concat(node.output->info), concat(node.backend),
                    node.fused_into == kAbsent ? concat(node.kernel) : concat("(fused into ", node.fused_into, ")"),
                    cost_text(node.decision.costs.cpu), cost_text(node.decision.costs.gpu),
                    node.gpu_rows.empty() ? node.decision.reason
                                          : concat(node.decision.reason, " (", node.gpu_rows, " on the GPU)"),
                    abridged(node.output->name)});
  }
  print_table(rows);
}

}  // namespace

Status inspect(const Arguments& arguments) {
  TANDEM_ASSIGN(const Model model, open_model(arguments));
  model.settle();
  print_notes(model);
  const Scheduler::Snapshot state = scheduler_of(model).snapshot();
  TANDEM_ASSIGN(const std::vector<BackendKind> pins, resolve_pins(*state.plan->network, arguments.pins));
  const std::vector<NodeReport> reports = report_nodes(state, pins, arguments.backend);
  if (arguments.dot) {
    print_dot(*state.plan->network, reports);
  } else {
    (arguments.json ? print_as_json : print_as_text)(model, *state.plan, reports);
  }
  return {};
}

}  // namespace tandem::command
