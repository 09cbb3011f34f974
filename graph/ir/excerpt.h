#pragma once

// Some of a network's nodes as a network of their own, so that they can be rewritten or measured alone.

#include <span>
#include <vector>

#include "graph/ir/network.h"

namespace tandem {

struct Excerpt {
  /// Its inputs are what the nodes read from the others, and its outputs are the last node's. Constants are shared.
  Network network;
  /// For each of those inputs, its index in the whole network.
  std::vector<TensorIndex> sources;
};

/// `nodes` must be in an order in which they can run.
Excerpt excerpt(const Network& network, std::span<const NodeIndex> nodes);

}  // namespace tandem
