#include "graph/planner/zero_copy.h"

#include <utility>

#include "graph/ir/queries.h"

namespace tandem {
namespace {

/// What the groups so far have done with a storage.
struct History {
  const Backend* device = nullptr;
  /// Whether one side reads bytes that the other wrote.
  bool crosses = false;
  bool must_copy = false;
  /// The last epoch with each kind of use.
  int32_t host_use = -1;
  int32_t device_read = -1;
  int32_t device_write = -1;

  void note_device(const Backend* backend, Access access, int32_t epoch) {
    must_copy = must_copy || !backend->has_unified_memory() || (device != nullptr && device != backend);
    device = backend;
    (access == Access::read ? device_read : device_write) = epoch;
  }

  /// Returns whether this is the host's first use in the epoch.
  bool note_host(Access access, int32_t epoch) {
    must_copy = must_copy || device_read == epoch || (access == Access::read && device_write == epoch);
    return std::exchange(host_use, epoch) != epoch;
  }
};

}  // namespace

ZeroCopyPlan::ZeroCopyPlan(const Network& network, std::span<const FusedGroup> groups, const Flow& flow,
                           std::span<const OrderedGroup> order)
    : devices(flow.storages.size()), host_mappings(1) {
  std::vector<History> histories(flow.storages.size());
  for (const auto [index, collect_first] : order) {
    if (collect_first) host_mappings.emplace_back();
    const auto epoch = static_cast<int32_t>(host_mappings.size() - 1);
    const FusedGroup& group = groups[index];
    const auto note = [&](TensorIndex storage, Access access) {
      if (!group.on_host()) return histories[storage].note_device(group.backend, access, epoch);
      if (histories[storage].note_host(access, epoch)) host_mappings.back().push_back({storage, access});
    };
    for (const auto& [tensor, bytes] : flow.reads[index]) {
      if (tensor == kAbsent) continue;
      const Storage& storage = flow.storages[tensor];
      histories[tensor].crosses |= group.on_host() ? bytes.begin < storage.host_begin : bytes.end > storage.device_end;
      note(tensor, Access::read);
    }
    for (const TensorIndex output : network.nodes[group.nodes.back()].outputs) note(output, Access::overwrite);
  }

  // These lie in the caller's memory.
  for (const TensorIndex source : sources_of(network)) histories[source].must_copy = true;
  for (const TensorIndex sink : sinks_of(network)) histories[flow.storage_of[sink]].must_copy = true;
  for (size_t i = 0; i < histories.size(); ++i) {
    const bool sides_meet = flow.storages[i].device_end == flow.storages[i].host_begin;
    if (histories[i].crosses && !histories[i].must_copy && sides_meet) devices[i] = histories[i].device;
  }
  for (std::vector<HostMapping>& epoch : host_mappings) {
    std::erase_if(epoch, [this](const HostMapping& mapping) { return devices[mapping.storage] == nullptr; });
  }
}

}  // namespace tandem
