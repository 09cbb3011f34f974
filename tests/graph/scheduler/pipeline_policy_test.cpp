#include "graph/scheduler/pipeline_policy.h"

#include <gtest/gtest.h>

namespace tandem::test {
namespace {

constexpr Nanoseconds kFrameTime = 1'000'000;
constexpr size_t kStreamDepth = 4;

/// The share of the frames that ran on both workers, in a stream whose frames cost so much on two workers and on one.
double share_on_both(PipelinePolicy& choice, int frames, Nanoseconds together, Nanoseconds alone) {
  int on_both = 0;
  for (int frame = 0; frame < frames; ++frame) {
    on_both += choice.uses_both() ? 1 : 0;
    choice.add_frame(choice.uses_both() ? together : alone);
  }
  return 1.0 * on_both / frames;
}

TEST(PipelinePolicy, TwoWorkersThatPayAreInterruptedOnlyOnce) {
  PipelinePolicy choice(kStreamDepth);
  EXPECT_LT(share_on_both(choice, 50, kFrameTime * 9 / 10, kFrameTime), 1);
  EXPECT_EQ(share_on_both(choice, 10'000, kFrameTime * 9 / 10, kFrameTime), 1);
}

TEST(PipelinePolicy, WorkersThatHinderEachOtherAreTriedEverMoreRarely) {
  PipelinePolicy choice(kStreamDepth);
  EXPECT_LT(share_on_both(choice, 1000, 2 * kFrameTime, kFrameTime), 0.1);
  EXPECT_LT(share_on_both(choice, 10'000, 2 * kFrameTime, kFrameTime), 0.01);
}

TEST(PipelinePolicy, TwoWorkersReturnOnceTheyPayAgain) {
  PipelinePolicy choice(kStreamDepth);
  share_on_both(choice, 100'000, 2 * kFrameTime, kFrameTime);
  share_on_both(choice, 5000, kFrameTime / 2, kFrameTime);
  EXPECT_EQ(share_on_both(choice, 1000, kFrameTime / 2, kFrameTime), 1);
}

TEST(PipelinePolicy, ADeviceThatSlowsDownAsAWholeKeepsBoth) {
  PipelinePolicy choice(kStreamDepth);
  share_on_both(choice, 1000, kFrameTime * 2 / 3, kFrameTime);
  EXPECT_GT(share_on_both(choice, 1000, 2 * kFrameTime, 3 * kFrameTime), 0.97);
  EXPECT_EQ(share_on_both(choice, 1000, 2 * kFrameTime, 3 * kFrameTime), 1);
}

TEST(PipelinePolicy, AStallCostsOnePeriod) {
  PipelinePolicy choice(kStreamDepth);
  for (int stall = 0; stall < 5; ++stall) {
    EXPECT_GT(share_on_both(choice, 1000, kFrameTime / 2, kFrameTime), 0.97);
    choice.add_frame(100 * kFrameTime);
  }
}

}  // namespace
}  // namespace tandem::test
