#pragma once

// On unified memory, a tensor can pass between the host and the GPU by being mapped instead of copied. This decides
// which tensors do, and when the host maps each.

#include <span>
#include <vector>

#include "graph/planner/flow.h"

namespace tandem {

/// A storage that the host must have mapped, and whether to read or to overwrite it.
struct HostMapping {
  TensorIndex storage = kAbsent;
  Access access = Access::read;
};

/// A run is divided into epochs by the host's waits for the device. Mapping is itself a wait, so it happens only where
/// an epoch starts, and no kernel may touch a buffer while it is mapped. So a storage is zero-copy only if, in every
/// epoch, the host is done with it before the device starts on it. The two sides of a split may still write it at once,
/// through separate sub-buffers. Every other storage is copied.
struct ZeroCopyPlan {
  ZeroCopyPlan(const Network& network, std::span<const FusedGroup> groups, const Flow& flow,
               std::span<const OrderedGroup> order);

  /// For each storage, the device that it is zero-copy with, or null.
  std::vector<const Backend*> devices;
  /// For each epoch, what the host maps at its start.
  std::vector<std::vector<HostMapping>> host_mappings;
};

}  // namespace tandem
