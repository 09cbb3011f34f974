#pragma once

// Delivering messages to the app's LogCallback. The callback may call back into Tandem, so it must never run under a
// lock. Code that holds one posts its message, and a caller further up delivers it.

#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "runtime/os/fork.h"
#include "tandem/context.h"

namespace tandem {

/// The way to a context's LogCallback. Thread-safe. Nothing throws: a message that there is no memory for is dropped.
class Log {
 public:
  explicit Log(LogCallback callback) : callback_(std::move(callback)) {}

  /// Keeps a message for the next deliver(), unless the same one is waiting. The caller may hold any lock.
  void post(LogLevel level, std::initializer_list<Piece> pieces);
  /// Calls back with the messages that are waiting. The caller must hold no lock.
  void deliver();
  void write(LogLevel level, std::initializer_list<Piece> pieces) {
    post(level, pieces);
    deliver();
  }

 private:
  using Message = std::pair<LogLevel, std::string>;

  const LogCallback callback_;
  ForkSafeMutex mutex_;
  std::vector<Message> waiting_;
};

}  // namespace tandem
