#include "core/errors.h"
#include "graph/model.h"
#include "runtime/boundary.h"
#include "tools/command/commands.h"
#include "tools/command/json.h"
#include "tools/command/terminal.h"

namespace tandem::command {
namespace {

struct NodeReport {
  int32_t index;
  std::string_view op;
  const NetworkTensor* output;
  std::string_view backend = "none";
  std::string_view kernel;
  /// The index of the node whose kernel computes this one too.
  int32_t fused_into = kAbsent;
};

std::vector<NodeReport> report_nodes(const Plan& plan) {
  std::vector<NodeReport> nodes;
  nodes.reserve(plan.network->nodes.size());
  for (const Node& node : plan.network->nodes) {
    nodes.push_back({node.origin, name_of(node.op), &plan.network->tensors[node.outputs[0]]});
  }
  for (const Group& group : plan.groups) {
    for (const NodeIndex node : group.nodes) {
      nodes[node].backend = name_of(group.backend->kind());
      nodes[node].kernel = group.selection.kernel;
      if (node != group.nodes[0]) nodes[node].fused_into = nodes[group.nodes[0]].index;
    }
  }
  return nodes;
}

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

void print_json(const Model& model, const Plan& plan) {
  Json nodes = Json::array();
  for (const NodeReport& node : report_nodes(plan)) {
    Json entry = Json::object().set("index", node.index).set("op", node.op).set("name", node.output->name);
    entry.set("shape", Json::array_of(node.output->info.shape)).set("backend", node.backend).set("kernel", node.kernel);
    if (node.fused_into != kAbsent) entry.set("fused_into", node.fused_into);
    nodes.push(entry);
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

void print_text(const Model& model, const Plan& plan) {
  print_ports("input", model.inputs());
  print_ports("output", model.outputs());
  print_line(concat("arena: ", plan.arena_bytes(), " bytes"));
  print_line("");
  std::vector<std::vector<std::string>> rows{{"node", "operator", "output", "backend", "kernel", "name"}};
  for (const NodeReport& node : report_nodes(plan)) {
    rows.push_back({concat(node.index), concat(node.op), concat(node.output->info), concat(node.backend),
                    node.fused_into == kAbsent ? concat(node.kernel) : concat("(fused into ", node.fused_into, ")"),
                    abridged(node.output->name)});
  }
  print_table(rows);
}

}  // namespace

Status inspect(const Arguments& arguments) {
  TANDEM_ASSIGN(const Model model, open_model(arguments));
  (arguments.json ? print_json : print_text)(model, *Handles::state_of(model)->plan);
  return {};
}

}  // namespace tandem::command
