#pragma once

// What the CPU and the reference backend share. Their buffers are plain memory, and their streams do work at once
// instead of queueing it.

#include "core/backend.h"

namespace tandem {

/// The memory and streams of a backend that computes in host memory, on the thread that calls it.
class HostBackend : public Backend {
 public:
  bool uses_host_memory() const final { return true; }
  bool has_unified_memory() const final { return true; }
  size_t alignment() const final;
  Result<std::unique_ptr<Buffer>> allocate(size_t bytes, MemoryKind kind) final;
  Result<std::unique_ptr<Stream>> open_stream() final;
};

inline std::byte* host_address(const Binding& binding) {
  return static_cast<std::byte*>(binding.memory) + binding.offset;
}

}  // namespace tandem
