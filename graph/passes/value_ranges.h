#pragma once

// Estimates how large each float32 tensor gets, to tell which nodes are safe in float16. Estimates flow forward from
// the constants by each operator's Magnitude, and then whatever feeds a sensitive input is ruled out. The model's
// inputs are not known at load, so they are assumed to be of ordinary size, as pixels, samples or standardized features
// are.

#include <vector>

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

/// For each node, whether its operands and its result can be expected to stay within float16's range.
Result<std::vector<bool>> find_nodes_in_half_range(ContextState& context, const Network& network);

}  // namespace tandem
