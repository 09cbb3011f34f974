#pragma once

#include <chrono>
#include <cstdint>

namespace tandem {

using Clock = std::chrono::steady_clock;
using Nanoseconds = int64_t;

inline Nanoseconds time_since(Clock::time_point start, Clock::time_point now = Clock::now()) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now - start).count();
}

}  // namespace tandem
