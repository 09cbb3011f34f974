#pragma once

// Sharing packed weights between plans, and between a model and those resized from it.

#include <map>
#include <memory>
#include <vector>

#include "graph/lowering/groups.h"
#include "runtime/os/fork.h"

namespace tandem {

/// Remembers the packed kernels that are still in use. It holds them weakly, so a kernel is freed with its last plan.
/// Thread-safe.
class KernelCache {
 public:
  /// Sets `group.kernel`. It reuses a kernel that was packed for the same node, attributes and constant values, and
  /// otherwise packs one. `chain` is working memory.
  Status pack(const Network& network, NodeChain& chain, FusedGroup& group);

 private:
  struct Entry {
    std::weak_ptr<const PackedKernel> kernel;
    std::vector<std::weak_ptr<const void>> constants;
  };

  std::shared_ptr<const PackedKernel> find(uint64_t key, std::span<const Operand* const> constants);

  ForkSafeMutex mutex_;
  std::multimap<uint64_t, Entry> entries_;
};

}  // namespace tandem
