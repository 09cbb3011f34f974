#pragma once

#include <functional>
#include <mutex>
#include <thread>

namespace tandem {

/// A thread that may be inside a driver, and so is stopped before the process tears that driver down.
class Worker {
 public:
  /// `interrupt` makes `work` return soon. It may be called from any thread, and repeatedly.
  Worker(std::function<void()> work, std::function<void()> interrupt);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void stop();

  /// Exit handlers run newest first, so call this after a driver may have added its own.
  static void precede_exit_handlers();

 private:
  std::function<void()> interrupt_;
  std::once_flag joined_;
  std::thread thread_;
};

}  // namespace tandem
