#include "tools/command/dot.h"

#include "tools/command/nodes.h"
#include "tools/command/terminal.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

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
  return node.backend == BackendKind::gpu ? "orange" : node.backend == BackendKind::cpu ? "lightblue" : "lightgrey";
}

}  // namespace

void print_dot(const PlanReport& plan) {
  print_line("digraph model {");
  print_line("  node [shape=box, style=filled];");
  std::vector<std::string> writers(plan.tensors.size());
  const auto add_port = [&](std::string id, int32_t tensor) {
    print_line(concat("  ", id, " [shape=ellipse, fillcolor=white, label=\"",
                      dot_text(short_name(plan.tensors[tensor].name)), "\"];"));
    return id;
  };
  const auto add_edge = [&](int32_t tensor, const std::string& reader) {
    if (tensor < 0 || writers[tensor].empty()) return;
    print_line(concat("  ", writers[tensor], " -> ", reader, " [label=\"", plan.tensors[tensor].info.shape, "\"];"));
  };
  for (const int32_t source : plan.inputs) writers[source] = add_port(concat("in", source), source);
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    const NodeReport& node = plan.nodes[i];
    print_line(concat("  n", i, " [fillcolor=\"", colour_of(node), "\", label=\"", node.number, " ", node.op, "\\n",
                      dot_text(short_name(first_output(plan, node).name)), "\\n", backend_name(node), " ", node.kernel,
                      "\"];"));
    for (const int32_t input : node.inputs) add_edge(input, concat("n", i));
    for (const int32_t output : node.outputs) writers[output] = concat("n", i);
  }
  for (const int32_t sink : plan.outputs) add_edge(sink, add_port(concat("out", sink), sink));
  print_line("}");
}

}  // namespace tandem::command
