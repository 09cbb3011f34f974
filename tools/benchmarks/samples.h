#pragma once

// Collecting timings, and taking their median.

#include <algorithm>
#include <vector>

#include "core/errors.h"
#include "runtime/os/clock.h"

namespace tandem::benchmarks {

using Samples = std::vector<double>;

inline double median_of(Samples samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

inline double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Repeats `work` for about `milliseconds`, and at least once, adding the milliseconds of each to `samples`.
Status sample(const auto& work, double milliseconds, Samples& samples) {
  double spent = 0;
  while (spent < milliseconds) {
    const Clock::time_point start = Clock::now();
    TANDEM_TRY(work());
    samples.push_back(milliseconds_since(start));
    spent += samples.back();
  }
  return {};
}

}  // namespace tandem::benchmarks
