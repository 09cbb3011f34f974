#pragma once

#include <span>

#include "graph/lowering/groups.h"
#include "tandem/model.h"

namespace tandem {

/// For each node, the backend that it is pinned to, or `automatic`.
Result<std::vector<BackendKind>> resolve_pins(const Network& network, std::span<const Pin> pins);

/// Every node that is not pinned on one backend, and what that declines on the CPU or, failing that, the reference.
Result<Placement> place_all(ContextState& context, const Network& network, BackendKind kind,
                            std::span<const BackendKind> pins = {});

}  // namespace tandem
