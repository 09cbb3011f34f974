#pragma once

// How tensors flow between a plan's groups, and the order that keeps both processors busy.

#include <cstddef>
#include <vector>

#include "graph/lowering/row_ranges.h"

namespace tandem {

/// The bytes of a tensor and of its views. A device computes a leading part of them and the host a trailing part,
/// either of which may be all or nothing.
struct Storage {
  /// The groups that write it.
  int32_t device_writer = kAbsent;
  int32_t host_writer = kAbsent;
  size_t device_end = 0;
  size_t host_begin = 0;
  /// From where on the host needs it: for its kernels, for the caller, or to pass it to another device.
  size_t host_needs = SIZE_MAX;
};

struct Flow {
  Flow(const Network& network, std::span<const FusedGroup> groups);

  std::vector<TensorIndex> storage_of;
  std::vector<Storage> storages;
  /// For each group, with storages in place of tensors.
  std::vector<std::vector<Read>> reads;
};

struct OrderedGroup {
  size_t group = 0;
  /// Whether the host collects the devices' results first, so that it need not wait for this group as well.
  bool collect_first = false;
};

/// Devices are given their work as early as possible, and the host does all that it can before it waits for them.
std::vector<OrderedGroup> order_groups(std::span<const FusedGroup> groups, const Flow& flow);

}  // namespace tandem
