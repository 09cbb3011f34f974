#pragma once

// Data flow between fused groups: which processor writes and reads each tensor's bytes, and an order of the groups that
// keeps both processors busy.

#include <cstddef>
#include <vector>

#include "graph/lowering/row_ranges.h"

namespace tandem {

/// The bytes that a tensor shares with its views, such as reshapes. A device writes the bytes before `device_end`, and
/// the host those from `host_begin` on. Unless the layer is split, one of the two writes everything.
struct Storage {
  /// The indices of the groups that write it on each side, or kAbsent.
  int32_t device_writer = kAbsent;
  int32_t host_writer = kAbsent;
  size_t device_end = 0;
  size_t host_begin = 0;
  /// The first byte that the host needs, for its own kernels, for the caller, or to pass to another device. SIZE_MAX if
  /// it needs none.
  size_t host_needs = SIZE_MAX;
};

struct Flow {
  Flow(const Network& network, std::span<const FusedGroup> groups);

  /// For each tensor, the tensor that owns its bytes. Such a tensor is called a storage, and indexes `storages`.
  std::vector<TensorIndex> storage_of;
  std::vector<Storage> storages;
  /// For each group, the storages that it reads.
  std::vector<std::vector<Read>> reads;
};

struct OrderedGroup {
  size_t group = 0;
  /// Whether the host waits for the device's results before this group starts. Waiting later would also wait for this
  /// group, if it is on the device.
  bool collect_first = false;
};

/// Orders the groups so that a device gets its work as early as possible, and the host does all that it can before it
/// waits.
std::vector<OrderedGroup> order_groups(std::span<const FusedGroup> groups, const Flow& flow);

}  // namespace tandem
