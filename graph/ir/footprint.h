#pragma once

// The memory that a network will need, told from its shapes before any backend is asked. These are estimates, meant to
// err upwards. Arenas and scratch are counted exactly once they are planned.

#include "graph/ir/network.h"

namespace tandem {

/// What a node's kernel keeps: constants, padded to whole tiles, and tables.
int64_t kernel_bytes(const Network& network, const Node& node);

/// All the kernels, and a runner's inputs, outputs and states.
int64_t standing_bytes(const Network& network);

/// The most that is live at once of the tensors between nodes.
int64_t activation_bytes(const Network& network);

/// A runner's inputs, outputs and states.
int64_t port_bytes(const Network& network);

}  // namespace tandem
