#pragma once

#include <cstddef>

#include "runtime/os/clock.h"

namespace tandem {

/// Decides from a stream's own pace whether it gains from a lane on each processor. Timings of each alone cannot tell:
/// together they may contend for cores or memory, and frames that come one at a time are best served by the faster.
///
/// A frame's cost is the time for which the stream had unfinished work, so waiting for the caller does not count. One
/// lane is timed once, and not again while two cost less. Otherwise two are tried again ever more rarely.
class PipelinePolicy {
 public:
  /// `depth` frames may be in flight.
  explicit PipelinePolicy(size_t depth) : depth_(depth), skipped_(depth) {}

  bool uses_both() const { return rest_ == 0; }
  /// Is told of each frame that ends, with the busy time since the one before.
  void add_frame(Nanoseconds busy);

 private:
  void judge(double cost);

  size_t depth_;
  /// The latest cost of a frame, on one lane and on two.
  double alone_ = 0, together_ = 0;
  /// The windows left before two lanes are tried again, and how many the next rest has.
  int rest_ = 0, next_rest_ = 1;

  /// Frames that will not count, because they started before the last change.
  size_t skipped_;
  size_t frames_ = 0;
  Nanoseconds busy_ = 0;
};

}  // namespace tandem
