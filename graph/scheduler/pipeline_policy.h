#pragma once

// Whether a Pipeline uses one worker thread on the fastest plan, or two: one on the CPU and one on the GPU.

#include <cstddef>

#include "runtime/os/clock.h"

namespace tandem {

/// Decides by timing the stream itself. Timings of each processor alone cannot tell, because together they may contend
/// for cores or memory, and frames that come one at a time are best served by the faster.
///
/// A frame's cost is the time for which the pipeline had unfinished work, so waiting for the caller does not count.
/// Costs are averaged over periods of several frames. One worker is timed once. While two cost less, they stay.
/// Otherwise two are tried again, ever more rarely.
class PipelinePolicy {
 public:
  /// `depth` frames may be in flight.
  explicit PipelinePolicy(size_t depth) : depth_(depth), skipped_(depth) {}

  bool uses_both() const { return rest_ == 0; }
  /// Call this as each frame ends, with the busy time since the previous one ended.
  void add_frame(Nanoseconds busy);

 private:
  void judge(double cost);

  size_t depth_;
  /// The latest cost of a frame, on one worker and on two.
  double alone_ = 0, together_ = 0;
  /// The periods left before two workers are tried again, and how many the next rest has.
  int rest_ = 0, next_rest_ = 1;

  /// Frames that will not count, because they started before the last change.
  size_t skipped_;
  size_t frames_ = 0;
  Nanoseconds busy_ = 0;
};

}  // namespace tandem
