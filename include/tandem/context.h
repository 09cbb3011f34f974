#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "tandem/export.h"
#include "tandem/status.h"

namespace tandem {

enum class LogLevel : uint8_t {
  info,     ///< A model has a new plan.
  warning,  ///< Something is done without, such as a driver or a damaged cache.
  error,    ///< The GPU failed, or gave a wrong answer.
};

/// Is called on threads that are in a call to Tandem and on Tandem's own, by several at once, and never once the
/// context and all that was made from it are destroyed. No lock is held, so it may query, freeze or cancel; it must
/// not make, run, wait for or destroy any of Tandem's objects. `message` lasts for the call, and may be reworded in
/// later versions.
using LogCallback = std::function<void(LogLevel level, const char* message)>;

struct ContextOptions {
  /// How many threads compute on the CPU, counting the caller's. With 0, Tandem chooses.
  int threads = 0;
  /// Where measurements and compiled programs are kept from one process to the next; it is made if need be. If empty:
  /// TANDEM_CACHE_DIR, or else nothing is kept.
  std::string cache_dir = {};
  /// The text of a tuning file that comes with the app, as `tandem tune --output` writes it.
  std::string tuning = {};
  /// Hears of what no call returns. Without one, Tandem is silent.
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
