#pragma once

// Turning the caller's choice of backend, and any pins, into a Placement.

#include <span>

#include "graph/lowering/groups.h"
#include "tandem/model.h"

namespace tandem {

/// For each node, the backend that it is pinned to, or `automatic` if it is free. Fails if a pin names nothing that a
/// kernel computes, or contradicts another.
Result<std::vector<BackendKind>> resolve_pins(const Network& network, std::span<const Pin> pins);

/// Puts each pinned node on its backend and all others on `kind`. A node that `kind` has no kernel for will fall back
/// to the CPU, and then to the reference backend.
Result<Placement> place_all(ContextState& context, const Network& network, BackendKind kind,
                            std::span<const BackendKind> pins = {});

}  // namespace tandem
