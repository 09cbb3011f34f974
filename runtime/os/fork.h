#pragma once

// What keeps Tandem's objects usable in a forked child. The child has a copy of every object but only the thread that
// forked, so it must not wait for the others, for a lock that one of them held, or for the GPU's driver.

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include "tandem/status.h"

namespace tandem {

/// Remembers the process in which it was made.
class ProcessStamp {
 public:
  ProcessStamp();

  /// Whether this is a forked child's copy. It costs one load.
  bool is_inherited() const { return depth_ != fork_depth.load(std::memory_order_relaxed); }

 private:
  /// One more in a child than in its parent.
  static std::atomic<uint32_t> fork_depth;

  uint32_t depth_;
};

/// Holds an object that other threads may be using or waiting on, such as a thread pool or a condition variable. A
/// forked child never destroys its copy, since that would wait for those threads.
template <class T>
class ProcessBound {
 public:
  explicit ProcessBound(auto&&... arguments) : value_(std::forward<decltype(arguments)>(arguments)...) {}
  ProcessBound(const ProcessBound&) = delete;
  ProcessBound& operator=(const ProcessBound&) = delete;
  ~ProcessBound() {
    if (!is_inherited()) value_.~T();
  }

  bool is_inherited() const { return stamp_.is_inherited(); }
  T& operator*() { return value_; }
  T* operator->() { return &value_; }

 private:
  ProcessStamp stamp_;
  union {
    T value_;
  };
};

/// A mutex that fork() waits for, so that the child finds it free and its data consistent. While holding one, do not
/// lock, make or destroy another.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

 private:
  static void lock_all();
  static void unlock_all();

  /// All of them form one list.
  ForkSafeMutex* previous_ = nullptr;
  ForkSafeMutex* next_ = nullptr;
};

/// Call this before loading a driver or taking a lock around one. It fails if driver_is_inherited().
Status claim_driver();

/// Whether a driver was loaded before this process was forked. Its threads and its connection to the GPU stayed with
/// the parent, so no call may be made to it, not even to release something.
bool driver_is_inherited();

}  // namespace tandem
