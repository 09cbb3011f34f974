#pragma once

#include <cstdint>
#include <vector>

#include "graph/ir/network.h"

namespace tandem::fuzz {

struct RandomGraph {
  /// Nothing in it is folded.
  Network network;
  /// For each output, whether every backend must give the very same values. If not, they may differ by rounding.
  std::vector<bool> exact;
};

/// A valid network of a few small nodes. Nothing that rounding could tip, such as a comparison, reads a value that
/// backends may round differently.
RandomGraph random_graph(uint64_t seed);

}  // namespace tandem::fuzz
