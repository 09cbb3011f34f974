#include "graph/planner/zero_copy.h"
#include "graph/ir/queries.h"

#include <utility>

namespace tandem {
namespace {

/// What the turns so far have done with a storage.
struct History {
  const Backend* device = nullptr;
  /// Whether one side reads bytes that the other wrote.
  bool crosses = false;
  bool must_copy = false;
  /// The last phase with each kind of use.
  int32_t host_use = -1;
  int32_t device_read = -1;
  int32_t device_write = -1;

  void note_device(const Backend* backend, Access access, int32_t phase) {
    must_copy = must_copy || !backend->has_unified_memory() || (device != nullptr && device != backend);
    device = backend;
    (access == Access::read ? device_read : device_write) = phase;
  }

  /// Returns whether this is the host's first use in the phase.
  bool note_host(Access access, int32_t phase) {
    must_copy = must_copy || device_read == phase || (access == Access::read && device_write == phase);
    return std::exchange(host_use, phase) != phase;
  }
};

}  // namespace

ZeroCopyPlan::ZeroCopyPlan(const Network& network, std::span<const FusedGroup> groups, const Flow& flow,
                           std::span<const OrderedGroup> order)
    : devices(flow.storages.size()), loans(1) {
  std::vector<History> histories(flow.storages.size());
  for (const auto [index, collect_first] : order) {
    if (collect_first) loans.emplace_back();
    const auto phase = static_cast<int32_t>(loans.size() - 1);
    const FusedGroup& group = groups[index];
    const auto note = [&](TensorIndex storage, Access access) {
      if (!group.on_host()) return histories[storage].note_device(group.backend, access, phase);
      if (histories[storage].note_host(access, phase)) loans.back().push_back({storage, access});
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
  for (std::vector<HostMapping>& phase : loans) {
    std::erase_if(phase, [this](const HostMapping& loan) { return devices[loan.storage] == nullptr; });
  }
}

}  // namespace tandem
