#pragma once

#include <map>
#include <memory>
#include <vector>

#include "graph/lowering/groups.h"
#include "runtime/os/fork.h"

namespace tandem {

/// Finds the packed kernels that a model, or one resized from it, still has in use. It keeps none alive. Thread-safe.
class KernelCache {
 public:
  /// Gives the group its kernel, packing one unless the same was packed for equal attributes and constants.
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
