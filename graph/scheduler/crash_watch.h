#pragma once

// Keeping `automatic` away from a driver that crashes the process. docs/internals/scheduling.md describes the files.

#include <atomic>
#include <string>
#include <vector>

#include "tandem/status.h"

namespace tandem {

/// While it lives, a crash of the process leaves a marker in the cache folder. A crash is a fatal signal that the
/// process raises itself, or a call of exit() on the watching thread, as compilers make on an internal error. Being
/// killed or interrupted leaves nothing. The app's own signal handlers are still called, and a signal that one of them
/// recovers from is no crash.
///
/// Make and destroy it on the thread that calls the driver. With no folder it does nothing.
class CrashWatch {
 public:
  explicit CrashWatch(std::string folder);
  CrashWatch(const CrashWatch&) = delete;
  CrashWatch& operator=(const CrashWatch&) = delete;
  ~CrashWatch();

  /// Fails if two processes have crashed within a week. By then the driver may have been updated.
  Status check_history() const;
  /// Forgets earlier crashes, now that the driver has been seen to work.
  void forgive() const;

 private:
  void start();

  std::string folder_;
  /// Holds the folder's descriptor for the signal handler. Null if nothing is watched.
  std::atomic<int>* slot_ = nullptr;
  /// Lets the handler run after a stack overflow. Empty if the thread already had such a stack.
  std::vector<char> signal_stack_;
};

}  // namespace tandem
