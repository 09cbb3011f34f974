#pragma once

// Keeping a context's runs and its background measurements apart, since each would slow the other.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "runtime/os/clock.h"
#include "runtime/os/fork.h"
#include "tandem/status.h"

namespace tandem {

/// Runs have priority: a measurement waits for a pause between them, and a run waits for a measurement only briefly.
/// Thread-safe.
class MeasurementGate {
 public:
  /// Marks a run as in progress for as long as it lives. If a measurement is under way, the constructor first waits for
  /// it, for at most `patience`.
  class Run {
   public:
    Run(MeasurementGate& gate, Nanoseconds patience);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { --gate_.running_; }

   private:
    MeasurementGate& gate_;
  };

  /// Calls `timing` once no run is in progress, or after a second if runs never pause. While runs keep coming,
  /// measurements get at most a fifth of the time. `stop` cuts the waiting short.
  Status time(const std::atomic<bool>& stop, const std::function<Status()>& timing);

  /// The clock that timings read. A test may replace it before the first of them, to make trials repeatable.
  Clock::time_point (*now)() = [] { return Clock::now(); };

 private:
  void set_timing(bool timing);

  std::atomic<int> running_ = 0;
  std::atomic<bool> has_run_ = false;
  std::atomic<bool> timing_ = false;
  std::mutex mutex_;
  ProcessBound<std::condition_variable> timing_ended_;
  /// Held for a whole measurement, and guards the member after it.
  std::mutex measuring_;
  Clock::duration last_duration_{};
};

}  // namespace tandem
