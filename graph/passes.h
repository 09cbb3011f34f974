#pragma once

// Rewrites that make a network cheaper. Each keeps it valid, and leaves quantized results byte-identical.

#include <array>

#include "graph/network.h"

namespace tandem {

/// Removes nodes that no output depends on.
void remove_dead_nodes(Network& network);
/// Frees the values of constants that nothing reads, such as the steps on the way to a folded one.
void release_unused_constants(Network& network);

using Pass = void (*)(Network&);

/// In the order in which they run. Constants are folded earlier, as nodes are added.
inline constexpr std::array<Pass, 2> kPasses{
    remove_dead_nodes,
    release_unused_constants,
};

}  // namespace tandem
