#include "graph/scheduler/pipeline_policy.h"

#include <algorithm>

namespace tandem {
namespace {

/// A period must outlast both the queue's ebb and flow and a thread's loss of its core.
constexpr size_t kQueuesPerPeriod = 2;
constexpr Nanoseconds kShortestPeriod = 10'000'000;
constexpr int kLongestRest = 256;

}  // namespace

void PipelinePolicy::add_frame(Nanoseconds busy) {
  if (skipped_ > 0) {
    --skipped_;
    return;
  }
  busy_ += busy;
  if (++frames_ < kQueuesPerPeriod * depth_ || busy_ < kShortestPeriod) return;
  const bool used_both = uses_both();
  judge(static_cast<double>(busy_) / static_cast<double>(frames_));
  skipped_ = uses_both() == used_both ? 0 : depth_;
  frames_ = 0;
  busy_ = 0;
}

void PipelinePolicy::judge(double cost) {
  (uses_both() ? together_ : alone_) = cost;
  if (together_ <= alone_) {
    rest_ = 0;
    next_rest_ = 1;
  } else if (uses_both()) {
    rest_ = next_rest_;
    next_rest_ = std::min(8 * next_rest_, kLongestRest);
  } else {
    --rest_;
  }
}

}  // namespace tandem
