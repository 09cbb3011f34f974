#pragma once

// What lies behind a SharedMemory, and how a run finds it from a tensor's address.

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/backend.h"
#include "tandem/context.h"

namespace tandem {

/// Tensors in a region that start on such a boundary share no cache line.
inline constexpr size_t kSharedAlignment = 64;

/// One kind of the caller's memory, held open for the host. Between runs the host owns it.
class HeldMemory : public Interface {
 public:
  ExternalMemory memory;
  bool writable = true;

  /// Lets devices see what the host has written, and then the host what they have.
  virtual Status synchronize() { return {}; }
};

class SharedRegion {
 public:
  SharedRegion(Context context, std::unique_ptr<HeldMemory> held)
      : context_(std::move(context)), held_(std::move(held)) {}

  const Context& context() const { return context_; }
  const ExternalMemory& memory() const { return held_->memory; }
  bool is_writable() const { return held_->writable; }
  Status synchronize();
  /// The region as the context's GPU sees it. The first call imports it, and a failure is final.
  const Result<std::unique_ptr<Buffer>>& imported_by(Backend& gpu);

 private:
  Context context_;
  std::unique_ptr<HeldMemory> held_;
  std::mutex mutex_;
  std::optional<Result<std::unique_ptr<Buffer>>> imported_;
};

/// Where in a region one of a run's tensors starts, if it lies in any.
struct SharedPlace {
  std::shared_ptr<SharedRegion> region;
  size_t offset = 0;
};

/// A context's regions. It keeps none alive. Thread-safe.
class SharedRegions {
 public:
  void add(const std::shared_ptr<SharedRegion>& region);
  /// Whether there has ever been one, which costs a run almost nothing to ask.
  bool are_used() const { return used_.load(std::memory_order_relaxed); }
  /// A region that holds all these bytes.
  SharedPlace find(const void* address, size_t bytes) const;

 private:
  struct Entry {
    uintptr_t begin;
    size_t bytes;
    std::weak_ptr<SharedRegion> region;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<bool> used_ = false;
};

}  // namespace tandem
