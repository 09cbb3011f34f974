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
/// Each thread starts on a range of its own, so that from layer to layer it tends to meet the data it just wrote, and
/// then takes from the others' ranges, so that a slow core does less. The caller never waits for a worker to wake.
/// Idle workers spin briefly, since the next layer is usually microseconds away, and then sleep.
class ThreadPool {
 public:
  /// `threads` counts the caller. Workers that the system refuses are done without.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls body(task, thread) once for each task in [0, tasks) and returns when all are done, allocating nothing. Calls
  /// that overlap have different values of `thread`, below threads(). A caller that finds the pool busy works alone.
  template <class Body>
  void run(int tasks, const Body& body) {
    run(tasks, &body,
        [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); });
  }

 private:
  using Call = void (*)(const void* body, int task, int thread);

  /// On a cache line of its own, as are the other contended members.
  struct alignas(64) Share {
    std::atomic<int> next = 0;
    int end = 0;
  };

  void run(int tasks, const void* body, Call call);
  void take_tasks(int thread);
  void serve(int thread);
  /// Returns once epoch_ differs from `seen`.
  void await_change(uint32_t seen);
  void advance_epoch_and_wake();

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::mutex sleep_mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> busy_ = false;

  /// Odd while a job is open to workers.
  alignas(64) std::atomic<uint32_t> epoch_ = 0;
  std::atomic<bool> stopping_ = false;
  const void* body_ = nullptr;
  Call call_ = nullptr;
  /// The workers that may be looking at the job.
  alignas(64) std::atomic<int> inside_ = 0;
};

}  // namespace tandem
