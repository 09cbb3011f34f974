#include "tools/command/dot.h"

#include "core/errors.h"
#include "graph/ir/queries.h"
#include "tools/command/terminal.h"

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
  return node.backend == "gpu" ? "orange" : node.backend == "cpu" ? "lightblue" : "lightgrey";
}

}  // namespace

void print_dot(const Network& network, std::span<const NodeReport> reports) {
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

}  // namespace tandem::command
