#pragma once

// State that outlives a single Model, because models made by Model::resized() share it.

#include <list>

#include "graph/lowering/kernel_cache.h"
#include "runtime/os/background_thread.h"

namespace tandem {

/// The packed kernels of a model and of those that are resized from it, and their leftover threads. Thread-safe.
class ModelFamily {
 public:
  KernelCache& kernels() { return kernels_; }

  /// Takes over the scheduler threads of a model that is being destroyed. They have been told to stop, but may be
  /// inside the GPU's compiler, and this way the model's destructor need not wait for that. They may still read the
  /// model's bytes, so the family joins them when it is itself destroyed.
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
