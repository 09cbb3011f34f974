#pragma once

// Catching a driver that starts to miscompute after its plan was checked. Now and then a runner copies the ports of a
// run that used the GPU, and the scheduler's thread computes them again on the CPU.

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/executor/executor.h"

namespace tandem {

/// Holds at most one captured run. It has no timer: only runs make a check come due. Any thread may call offer(), and
/// one at a time the rest.
class SpotCheck {
 public:
  /// Between two checks, runs take this many times as long as the first of them did. That is half of a budget of 1%,
  /// since the second may take longer.
  static constexpr int64_t kRunTimePerCheck = 200;

  /// `stop` ends a check early, which then concludes nothing.
  SpotCheck(ContextState& context, const std::atomic<bool>& stop) : context_(context), stop_(stop) {}

  /// Allocates the room for a capture and starts to count runs, unless it has already. `cost` is what the first check
  /// is expected to take.
  Status start(std::shared_ptr<const Plan> cpu_plan, Nanoseconds cost);

  /// Counts a run that has succeeded. If a check is due, it copies the run's ports and returns true, and check() must
  /// follow. It allocates nothing.
  bool offer(const std::shared_ptr<const Plan>& plan, std::span<void* const> ports, Nanoseconds time);

  /// The plan that the captured run followed.
  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  /// Fails only if the GPU is at fault, and makes room for the next capture. `seeded_sinks` are those of that plan's
  /// CheckedPlan. With null, as for a plan that has since been replaced, the capture is dropped.
  Status check(const std::vector<Tensor>* seeded_sinks);

 private:
  struct Mismatch {
    /// Empty if there is none.
    std::string text;
    /// Whether rounding cannot explain it.
    bool is_certain = false;
  };

  Result<std::vector<Tensor>> compute(Executor& executor, std::span<const Tensor> sources) const;
  Result<Mismatch> compare_with_cpu() const;
  Result<bool> gpu_repeats_itself(std::span<const Tensor> seeded_sinks) const;
  void expect_cost(Nanoseconds cost);
  Status judge(std::span<const Tensor> seeded_sinks) const;

  ContextState& context_;
  const std::atomic<bool>& stop_;
  std::shared_ptr<const Plan> cpu_plan_;
  std::atomic<Nanoseconds> time_until_due_ = 0;
  /// Whoever clears it owns the capture below, until check() sets it again.
  std::atomic<bool> is_vacant_ = false;

  std::shared_ptr<const Plan> plan_;
  std::vector<Tensor> sources_;
  std::vector<Tensor> sinks_;
  Nanoseconds capture_time_ = 0;
  Nanoseconds cost_ = 0;
};

}  // namespace tandem
