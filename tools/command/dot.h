#pragma once

// What `tandem inspect --dot` prints.

#include "tandem/inspection.h"

namespace tandem::command {

/// Prints the network for Graphviz, with each node in the colour of its backend.
void print_dot(const PlanReport& plan);

}  // namespace tandem::command
