#pragma once

#include <memory>
#include <mutex>

#include "core/backend.h"
#include "tandem/context.h"

namespace tandem {

/// The backends behind a Context.
class ContextState {
 public:
  explicit ContextState(const ContextOptions& options) : options_(options) {}

  /// Opens the backend on first use, which never holds up a call for another one. `automatic` gives the CPU.
  Result<Backend*> backend(BackendKind kind);

 private:
  struct Slot {
    std::mutex opening;
    std::unique_ptr<Backend> backend;
  };

  ContextOptions options_;
  Slot cpu_;
  Slot gpu_;
  Slot reference_;
};

}  // namespace tandem
