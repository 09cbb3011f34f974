#pragma once

// Which tensors cross between the host and a device with unified memory by being mapped, and when.

#include <span>
#include <vector>

#include "graph/planner/flow.h"

namespace tandem {

/// The host's use of a storage that it shares with a device.
struct HostMapping {
  TensorIndex storage = kAbsent;
  Access access = Access::read;
};

/// A phase is a series of turns with no wait for the device in it. No kernel may touch a mapped buffer and mapping
/// waits, so a storage is shared only if in each phase the host is done with it before the device starts. The two
/// sides of a split may still write it at once, each through a part of its own. Other storages are copied.
struct ZeroCopyPlan {
  ZeroCopyPlan(const Network& network, std::span<const FusedGroup> groups, const Flow& flow,
               std::span<const OrderedGroup> order);

  /// For each storage, the device that shares it, or null.
  std::vector<const Backend*> devices;
  /// For each phase, the host's first use in it of each shared storage.
  std::vector<std::vector<HostMapping>> loans;
};

}  // namespace tandem
