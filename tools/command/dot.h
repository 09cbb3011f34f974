#pragma once

#include "tools/command/node_report.h"

namespace tandem::command {

/// Prints the network for Graphviz, with each node in the colour of its backend.
void print_dot(const Network& network, std::span<const NodeReport> reports);

}  // namespace tandem::command
