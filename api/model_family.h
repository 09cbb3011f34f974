#pragma once

#include <list>

#include "graph/lowering/kernel_cache.h"
#include "runtime/os/background_thread.h"

namespace tandem {

/// What a model shares with those that are resized from it. Thread-safe.
class ModelFamily {
 public:
  KernelCache& kernels() { return kernels_; }

  /// Takes over the interrupted threads of a member that is being destroyed, which then need not wait for a compiler.
  /// They may still read the model's bytes, so the family waits for them when it is itself destroyed.
  void adopt(std::list<BackgroundThread>& threads) {
    std::list<BackgroundThread> ended;
    const std::lock_guard lock(mutex_);
    for (auto next = threads_.begin(); next != threads_.end();) {
      if (const auto thread = next++; thread->has_ended()) ended.splice(ended.end(), threads_, thread);
    }
    threads_.splice(threads_.end(), threads);
  }

 private:
  KernelCache kernels_;
  ForkSafeMutex mutex_;
  /// Last, because they use the kernels.
  std::list<BackgroundThread> threads_;
};

}  // namespace tandem
