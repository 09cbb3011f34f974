#include "core/errors.h"
#include "graph/model.h"
#include "graph/scheduler/pins.h"
#include "graph/windows.h"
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
  /// For a node that is split, and reported as the GPU's: the CPU's kernel, and the rows that the GPU computes.
  std::string_view cpu_kernel;
  std::string gpu_rows;
  Decision decision{.reason = "needs no kernel"};
};

std::vector<NodeReport> report_nodes(const Scheduler::Snapshot& state, std::span<const BackendKind> pins,
                                     BackendKind asked) {
  const Plan& plan = *state.plan;
  std::vector<NodeReport> nodes;
  nodes.reserve(plan.network->nodes.size());
  for (const Node& node : plan.network->nodes) {
    nodes.push_back({node.origin, name_of(node.op), &plan.network->tensors[node.outputs[0]]});
  }
  for (const Group& group : plan.groups) {
    for (const NodeIndex node : group.nodes) {
      const bool is_wanted = group.backend->kind() == asked || (asked == BackendKind::automatic && group.on_host());
      nodes[node].decision.reason = pins[node] != BackendKind::automatic ? "pinned"
                                    : !is_wanted ? concat("the ", name_of(asked), " backend has no kernel")
                                    : asked == BackendKind::automatic ? "the GPU is not in use"
                                                                      : "asked for";
      if (!state.decisions.empty()) nodes[node].decision = state.decisions[node];
      if (group.on_host() && !nodes[node].kernel.empty()) {
        nodes[node].cpu_kernel = group.selection.kernel;
        continue;
      }
      if (group.window) nodes[node].gpu_rows = concat(group.window->size(), " of ", rows_of(*plan.network, group));
      nodes[node].backend = name_of(group.backend->kind());
      nodes[node].kernel = group.in_place ? "(in place)" : group.selection.kernel;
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

void print_json(const Model& model, const Plan& plan, std::span<const NodeReport> reports) {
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

void print_text(const Model& model, const Plan& plan, std::span<const NodeReport> reports) {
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

/// As the inside of a quoted label, in which Graphviz also expands escapes and entities.
std::string dot_text(std::string_view text) {
  std::string escaped;
  for (const char character : printable(text)) {
    if (character == '"' || character == '\\') escaped += '\\';
    escaped += character;
    if (character == '&') escaped += "amp;";
  }
  return escaped;
}

std::string_view colour_of(const NodeReport& node) {
  if (!node.cpu_kernel.empty()) return "lightblue:orange";
  return node.backend == "gpu" ? "orange" : node.backend == "cpu" ? "lightblue" : "lightgrey";
}

void print_dot(const Model& /*model*/, const Plan& plan, std::span<const NodeReport> reports) {
  const Network& network = *plan.network;
  print_line("digraph model {");
  print_line("  node [shape=box, style=filled];");
  std::vector<std::string> writers(network.tensors.size());
  const auto add_port = [&](std::string id, TensorIndex tensor) {
    print_line(concat("  ", id, " [shape=ellipse, fillcolor=white, label=\"",
                      dot_text(abridged(network.tensors[tensor].name)), "\"];"));
    return id;
  };
  const auto add_edge = [&](TensorIndex tensor, const std::string& reader) {
    if (tensor == kAbsent || writers[tensor].empty()) return;
    print_line(concat("  ", writers[tensor], " -> ", reader, " [label=\"", network.tensors[tensor].info.shape, "\"];"));
  };
  for (const TensorIndex source : sources_of(network)) writers[source] = add_port(concat("in", source), source);
  for (size_t i = 0; i < reports.size(); ++i) {
    const NodeReport& node = reports[i];
    print_line(concat("  n", i, " [fillcolor=\"", colour_of(node), "\", label=\"", node.index, " ", node.op, "\\n",
                      dot_text(abridged(node.output->name)), "\\n", node.backend, " ", node.kernel, "\"];"));
    for (const TensorIndex input : network.nodes[i].inputs) add_edge(input, concat("n", i));
    for (const TensorIndex output : network.nodes[i].outputs) writers[output] = concat("n", i);
  }
  for (const TensorIndex sink : sinks_of(network)) add_edge(sink, add_port(concat("out", sink), sink));
  print_line("}");
}

}  // namespace

Status inspect(const Arguments& arguments) {
  TANDEM_ASSIGN(const Model model, open_model(arguments));
  model.settle();
  print_notes(model);
  const Scheduler::Snapshot state = scheduler_of(model).snapshot();
  TANDEM_ASSIGN(const std::vector<BackendKind> pins, resolve_pins(*state.plan->network, arguments.pins));
  const auto print = arguments.json ? print_json : arguments.dot ? print_dot : print_text;
  print(model, *state.plan, report_nodes(state, pins, arguments.backend));
  return {};
}

}  // namespace tandem::command
