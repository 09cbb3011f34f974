#pragma once

// The context owns what models share: the CPU's thread pool, the GPU and the cache folder. Most apps need one.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "tandem/export.h"
#include "tandem/status.h"

namespace tandem {

enum class LogLevel : uint8_t {
  info,     ///< A model has a new plan.
  warning,  ///< Tandem goes on without something, such as a missing driver or a damaged cache file.
  error,    ///< The GPU failed, or gave a wrong answer.
};

/// Receives background events that no call returns: a new plan, a GPU failure, a damaged cache.
///
/// It may be called from several threads at once, both the app's (inside a call to Tandem) and Tandem's own. It is not
/// called once the context and everything made from it are destroyed. No lock is held, so it may query, freeze or
/// cancel, but it must not create, run, wait for or destroy any of Tandem's objects. `message` is valid only during the
/// call, and its wording may change in later versions.
using LogCallback = std::function<void(LogLevel level, const char* message)>;

struct ContextOptions {
  /// How many threads compute on the CPU, counting the caller's. With 0, Tandem chooses.
  int threads = 0;
  /// Where measurements and compiled programs are kept from one process to the next. The folder is created when
  /// needed. If this is empty, the environment variable TANDEM_CACHE_DIR is used, and without that nothing is kept.
  std::string cache_dir = {};
  /// The text of a tuning file that comes with the app, as `tandem tune --output` writes it.
  std::string tuning = {};
  /// Without a callback, Tandem logs nothing.
  LogCallback log = {};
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
