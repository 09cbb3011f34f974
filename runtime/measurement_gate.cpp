#include "runtime/measurement_gate.h"

#include <thread>

#include "runtime/boundary.h"

namespace tandem {
namespace {

constexpr int kRestPerTiming = 4;
/// Runs on several threads may never all pause at once.
constexpr std::chrono::seconds kLongestWait(1);

void sleep_while(Clock::duration longest, const auto& condition) {
  const Clock::time_point deadline = Clock::now() + longest;
  while (condition() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace

MeasurementGate::Run::Run(MeasurementGate& gate, Nanoseconds patience) : gate_(gate) {
  // A timing that a forked child inherits will never end.
  if (gate.timing_ && !driver_is_inherited()) {
    std::unique_lock lock(gate.mutex_);
    gate.timing_ended_->wait_for(lock, std::chrono::nanoseconds(patience), [&] { return !gate.timing_; });
  }
  ++gate.running_;
  gate.has_run_ = true;
}

void MeasurementGate::set_timing(bool timing) {
  const std::lock_guard lock(mutex_);
  timing_ = timing;
  timing_ended_->notify_all();
}

Status MeasurementGate::time(const std::atomic<bool>& stop, const std::function<Status()>& timing) {
  const std::lock_guard lock(measuring_);
  if (has_run_.exchange(false)) sleep_while(kRestPerTiming * last_duration_, [&] { return !stop; });
  set_timing(true);
  sleep_while(kLongestWait, [&] { return running_ > 0 && !stop; });
  const Clock::time_point start = Clock::now();
  Status status = without_exceptions(timing);
  last_duration_ = Clock::now() - start;
  set_timing(false);
  return status;
}

}  // namespace tandem
