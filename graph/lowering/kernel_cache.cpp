#include "graph/lowering/kernel_cache.h"

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "graph/ir/fingerprint.h"

namespace tandem {
namespace {

/// Constants that were folded or realigned lie elsewhere after each build.
bool same_values(const std::weak_ptr<const void>& earlier, const Operand* constant) {
  const std::shared_ptr<const void> values = earlier.lock();
  return values == constant->values ||
         (values && std::memcmp(values.get(), constant->values.get(), constant->info.bytes()) == 0);
}

}  // namespace

std::shared_ptr<const PackedKernel> KernelCache::find(uint64_t key, std::span<const Operand* const> constants) {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(key); entry != end;) {
    std::shared_ptr<const PackedKernel> kernel = entry->second.kernel.lock();
    if (kernel && std::ranges::equal(entry->second.constants, constants, same_values)) return kernel;
    entry = kernel ? std::next(entry) : entries_.erase(entry);
  }
  return nullptr;
}

Status KernelCache::pack(const Network& network, NodeChain& chain, FusedGroup& group) {
  std::vector<const Operand*> constants;
  for (const NodeIndex node : group.nodes) {
    for (const TensorIndex input : network.nodes[node].inputs) {
      if (input != kAbsent && network.tensors[input].is_constant()) constants.push_back(&network.tensors[input].stored);
    }
  }
  Fingerprint key;
  key.add(reinterpret_cast<uintptr_t>(group.backend)).add(group.selection.kernel);
  key.add(group.selection.work_group).add(group.selection.split_k);
  key.add(network.nodes[group.nodes[0]].origin).add_operators(network, group.nodes);
  group.kernel = find(key.value(), constants);
  if (!group.kernel) {
    TANDEM_TRY(chain.assign(group.nodes, Filters::read));
    TANDEM_ASSIGN(group.kernel, group.backend->pack(chain.chain(), group.selection));
  }
  // A kernel that is reused is noted with its new constants, which may outlive the old ones.
  Entry entry{group.kernel};
  for (const Operand* constant : constants) entry.constants.emplace_back(constant->values);
  const std::lock_guard lock(mutex_);
  const auto [first, last] = entries_.equal_range(key.value());
  const auto same =
      std::find_if(first, last, [&](const auto& old) { return old.second.kernel.lock() == group.kernel; });
  (same != last ? same : entries_.emplace(key.value(), Entry()))->second = std::move(entry);
  return {};
}

}  // namespace tandem
