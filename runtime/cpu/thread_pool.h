#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tandem {

/// Shares numbered tasks between the calling thread and some workers.
///
/// Each thread has a range of its own, so that from layer to layer it meets the data it just wrote. It works through
/// that from the front, in ever shorter runs, and then takes from the back of the others', so that a slow core does
/// less. The caller never waits for a worker to wake. Idle workers spin briefly, since the next layer is usually
/// microseconds away, and then sleep.
class ThreadPool {
 public:
  static constexpr int kMostTasks = 0xffff;

  /// `threads` counts the caller. Workers that the system refuses are done without.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls body(begin, end, thread) on runs of tasks that together are [0, tasks), and returns when all are done,
  /// allocating nothing. Calls that overlap have different values of `thread`, below threads(). A caller that finds the
  /// pool busy works alone.
  template <class Body>
  void run(int tasks, const Body& body) {
    run(tasks, &body, [](const void* erased, int begin, int end, int thread) {
      (*static_cast<const Body*>(erased))(begin, end, thread);
    });
  }

 private:
  using Call = void (*)(const void* body, int begin, int end, int thread);

  /// All that a thread needs to start and to report back, on one cache line: moving lines is what sharing a small job
  /// costs. Some cores fetch lines in pairs.
  struct alignas(128) Share {
    /// Changes with each job.
    std::atomic<uint32_t> job = 0;
    /// The first task in the low half, and their end in the high half.
    std::atomic<uint32_t> unclaimed = 0;
    std::atomic<int> unfinished = 0;
    /// Read only after claiming a task, which keeps the job open.
    const void* body = nullptr;
    Call call = nullptr;
  };

  void run(int tasks, const void* body, Call call);
  /// Returns whether there were any.
  static bool take_from(Share& share, bool is_own, int thread);
  void take_tasks(int thread);
  void serve(int thread);
  void wake_sleepers();

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::atomic<bool> stopping_ = false;

  alignas(128) std::atomic<bool> busy_ = false;
  uint32_t jobs_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
};

}  // namespace tandem
