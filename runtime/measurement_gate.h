#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/fork.h"
#include "tandem/status.h"

namespace tandem {

/// Keeps a context's runs and its background timings apart, since each would slow the other.
class MeasurementGate {
 public:
  /// Marks a run while it lives. It first lets a timing in progress end, but waits no longer than `patience`.
  class Run {
   public:
    Run(MeasurementGate& turns, Nanoseconds patience);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { --turns_.running_; }

   private:
    MeasurementGate& turns_;
  };

  /// Calls `timing` between runs. While runs keep coming, timings get a fifth of the time. `stop` cuts the waiting
  /// short.
  Status time(const std::atomic<bool>& stop, const std::function<Status()>& timing);

  /// The clock that timings read. A test may replace it before the first of them, to make tuning repeatable.
  Clock::time_point (*now)() = [] { return Clock::now(); };

 private:
  void set_timing(bool timing);

  std::atomic<int> running_ = 0;
  std::atomic<bool> has_run_ = false;
  std::atomic<bool> timing_ = false;
  std::mutex mutex_;
  ProcessBound<std::condition_variable> timing_ended_;
  /// Held for a whole turn, and guards the member after it.
  std::mutex turn_;
  Clock::duration last_turn_{};
};

}  // namespace tandem
