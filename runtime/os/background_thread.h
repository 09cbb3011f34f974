#pragma once

// Threads that may be inside a GPU driver when the process exits. Exiting destroys the driver's static objects, so
// these threads are stopped first.

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "runtime/os/fork.h"

namespace tandem {

class BackgroundThread {
 public:
  /// `interrupt` makes `work` return soon. It may be called from any thread and repeatedly, until this is destroyed.
  BackgroundThread(std::function<void()> work, std::function<void()> interrupt);
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;
  /// Interrupts the work and waits for it, except in a forked child, which has no such thread.
  ~BackgroundThread();

  /// Whether `work` has returned and has been destroyed.
  bool has_ended() const { return has_ended_; }

  /// Runs the app's own code, such as its log callback. On a background thread, exit() does not wait for it, since it
  /// may need a lock or a Java machine that the exiting thread has stopped. Once exit() has begun it is skipped there.
  static void call_app(const std::function<void()>& callback);

 private:
  friend class ThreadRegistry;

  std::function<void()> interrupt_;
  std::atomic<bool> has_ended_ = false;
  ProcessBound<std::thread> thread_;
};

/// Make one while a background thread loads a driver or compiles.
///
/// exit() runs the newest handlers first, and a compiler registers the destructors of its static objects as it goes.
/// The main thread's own destructors come before any handler, so its exit() always stops the background threads in
/// time. No such hook exists for other threads. For them, this registers our handler anew every millisecond.
class ExitGuard {
 public:
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();

 private:
  struct Renewal;
  std::unique_ptr<Renewal> renewal_;
};

}  // namespace tandem
