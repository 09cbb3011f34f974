#pragma once

#include <memory>
#include <string>

#include "tandem/export.h"
#include "tandem/status.h"

namespace tandem {

struct ContextOptions {
  /// How many threads compute on the CPU, counting the caller's. With 0, Tandem chooses.
  int threads = 0;
  /// Where measurements and compiled programs are kept from one process to the next; it is made if need be. If empty:
  /// TANDEM_CACHE_DIR, or else nothing is kept.
  std::string cache_dir = {};
  /// The text of a tuning file that comes with the app, as `tandem tune --output` writes it.
  std::string tuning = {};
};

/// A handle to the threads, the GPU and its compiled programs. Copies share them, and so does everything made with the
/// context, which keeps them alive. The GPU's driver is not loaded until something asks for it. Thread-safe.
class TANDEM_API Context {
 public:
  static Result<Context> create(const ContextOptions& options = {});

 private:
  friend struct Handles;
  Context() = default;
  std::shared_ptr<class ContextState> state_;
};

}  // namespace tandem
