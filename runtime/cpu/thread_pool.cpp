#include "runtime/cpu/thread_pool.h"

#include <chrono>

#include "core/integers.h"

namespace tandem {
namespace {

// Long enough to span a small layer that the caller runs alone; waking a sleeper takes about as long.
constexpr std::chrono::microseconds kSpinTime(200);
// A wait that lasts longer may be for a thread that the system has put on this very core.
constexpr std::chrono::microseconds kSelfishTime(10);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

uint32_t range_of(int begin, int end) { return static_cast<uint32_t>(begin) | static_cast<uint32_t>(end) << 16; }

/// Returns whether the condition came true within kSpinTime.
bool spin_until(const auto& condition) {
  if (condition()) return true;
  const auto start = std::chrono::steady_clock::now();
  for (auto now = start; now < start + kSpinTime; now = std::chrono::steady_clock::now()) {
    if (now > start + kSelfishTime) std::this_thread::yield();
    for (int i = 0; i < 64; ++i) {
      relax();
      if (condition()) return true;
    }
  }
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  workers_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) workers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::exception&) {
    return;
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  for (Share& share : shares_) ++share.job;
  wake_sleepers();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int tasks, const void* body, Call call) {
  if (tasks <= 1 || workers_.empty() || busy_.exchange(true, std::memory_order_acquire)) {
    if (tasks > 0) call(body, 0, tasks, 0);
    return;
  }
  ++jobs_;
  for (int thread = threads() - 1, end = tasks; thread >= 0; --thread) {
    const int begin = ceil_div(thread * tasks, threads());
    Share& share = shares_[thread];
    share.body = body;
    share.call = call;
    share.unfinished.store(end - begin, std::memory_order_relaxed);
    share.unclaimed.store(range_of(begin, end), std::memory_order_release);
    share.job.store(jobs_, std::memory_order_release);
    end = begin;
  }
  wake_sleepers();
  take_tasks(0);
  for (const Share& share : shares_) {
    while (!spin_until([&share] { return share.unfinished.load(std::memory_order_acquire) == 0; }))
      std::this_thread::yield();
  }
  busy_.store(false, std::memory_order_release);
}

bool ThreadPool::take_from(Share& share, bool is_own, int thread) {
  bool took = false;
  for (uint32_t range = share.unclaimed.load(std::memory_order_relaxed);;) {
    const auto begin = static_cast<int>(range & kMostTasks);
    const auto end = static_cast<int>(range >> 16);
    if (begin == end) return took;
    const int count = ceil_div(end - begin, 2);
    const int first = is_own ? begin : end - count;
    const uint32_t rest = is_own ? range_of(begin + count, end) : range_of(begin, first);
    if (!share.unclaimed.compare_exchange_weak(range, rest, std::memory_order_acquire, std::memory_order_relaxed))
      continue;
    share.call(share.body, first, first + count, thread);
    share.unfinished.fetch_sub(count, std::memory_order_release);
    // Looking again would take the line from a caller that is waiting on it.
    if (count == end - begin) return true;
    took = true;
    range = rest;
  }
}

void ThreadPool::take_tasks(int thread) {
  // A worker that was given nothing would only race the others for what they are about to start.
  if (!take_from(shares_[thread], true, thread) && thread > 0) return;
  for (size_t i = 1; i < shares_.size(); ++i) take_from(shares_[(thread + i) % shares_.size()], false, thread);
}

void ThreadPool::serve(int thread) {
  const std::atomic<uint32_t>& job = shares_[thread].job;
  for (uint32_t seen = 0;;) {
    const auto has_changed = [&job, seen] { return job != seen; };
    if (!spin_until(has_changed)) {
      std::unique_lock lock(sleep_mutex_);
      ++sleepers_;
      wake_.wait(lock, has_changed);
      --sleepers_;
    }
    seen = job;
    if (stopping_) return;
    take_tasks(thread);
  }
}

void ThreadPool::wake_sleepers() {
  // A worker counts itself and then looks for a job; this does the reverse, so one of the two sees the other.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (sleepers_ == 0) return;
  const std::lock_guard lock(sleep_mutex_);
  wake_.notify_all();
}

}  // namespace tandem
