#pragma once

// Which float32 values may leave the range of float16, judged from the constants and the shape of the network. The
// inputs are not known at load, so they are taken to be of an ordinary size: pixels, samples or standardized features.

#include <vector>

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

/// For each node, whether its operands and its result can be expected to stay within that range.
Result<std::vector<bool>> find_nodes_in_half_range(ContextState& context, const Network& network);

}  // namespace tandem
