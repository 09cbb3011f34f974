#pragma once

// Watching and failing every allocation of the library: operator new, plain or aligned, and posix_memalign.

#include <atomic>
#include <cstdint>

namespace tandem::test::heap {

/// On all threads so far.
inline std::atomic<int64_t> calls = 0;
inline std::atomic<int64_t> bytes = 0;

/// If positive, counts down with each allocation, and the one that reaches 0 fails.
inline std::atomic<int64_t> calls_until_failure = 0;
/// Once one has failed, so do all after it, until the count is set again.
inline std::atomic<bool> stays_exhausted = false;
/// Only threads that are `exposed` count down. A driver does not survive failures, on its own threads or on ours.
inline std::atomic<bool> spares_other_threads = false;
inline thread_local bool exposed = false;

/// Calls `work` with the nth allocation failing, and returns whether there were that many.
bool with_failure(int64_t n, const auto& work) {
  exposed = true;
  calls_until_failure = n;
  work();
  exposed = false;
  return calls_until_failure.exchange(0) <= 0;
}

}  // namespace tandem::test::heap
