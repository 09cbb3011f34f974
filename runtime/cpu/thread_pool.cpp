#include "runtime/cpu/thread_pool.h"

#include <chrono>

namespace tandem {
namespace {

// Long enough to span a small layer that the caller runs alone; waking a sleeper takes about as long.
constexpr std::chrono::microseconds kSpinTime(200);

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
  asm volatile("yield");
#endif
}

/// Returns whether the condition came true within kSpinTime.
bool spin_until(const auto& condition) {
  if (condition()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      relax();
      if (condition()) return true;
    }
  } while (std::chrono::steady_clock::now() < deadline);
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
  advance_epoch_and_wake();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::run(int tasks, const void* body, Call call) {
  if (tasks <= 1 || workers_.empty() || busy_.exchange(true, std::memory_order_acquire)) {
    for (int task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  body_ = body;
  call_ = call;
  const auto boundary = [&](int64_t thread) { return static_cast<int>(thread * tasks / threads()); };
  for (int thread = 0; thread < threads(); ++thread) {
    shares_[thread].next.store(boundary(thread), std::memory_order_relaxed);
    shares_[thread].end = boundary(thread + 1);
  }
  advance_epoch_and_wake();
  take_tasks(0);

  ++epoch_;
  while (!spin_until([this] { return inside_ == 0; })) std::this_thread::yield();
  busy_.store(false, std::memory_order_release);
}

void ThreadPool::take_tasks(int thread) {
  for (size_t i = 0; i < shares_.size(); ++i) {
    Share& share = shares_[(thread + i) % shares_.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) call_(body_, task, thread);
    }
  }
}

void ThreadPool::serve(int thread) {
  for (uint32_t seen = 0;;) {
    await_change(seen);
    seen = epoch_;
    if (stopping_) return;
    if (seen % 2 == 0) continue;
    // The caller closes the job and then checks inside_; this does the reverse, so one of the two sees the other.
    ++inside_;
    if (epoch_ == seen) take_tasks(thread);
    --inside_;
  }
}

void ThreadPool::await_change(uint32_t seen) {
  const auto changed = [this, seen] { return epoch_ != seen; };
  if (spin_until(changed)) return;
  std::unique_lock lock(sleep_mutex_);
  ++sleepers_;
  wake_.wait(lock, changed);
  --sleepers_;
}

void ThreadPool::advance_epoch_and_wake() {
  ++epoch_;
  if (sleepers_ == 0) return;
  const std::lock_guard lock(sleep_mutex_);
  wake_.notify_all();
}

}  // namespace tandem
