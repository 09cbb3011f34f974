#include "runtime/cpu/thread_pool.h"

#include <algorithm>
#include <chrono>

#include "core/integers.h"

namespace tandem {
namespace {

// Long enough to span a small layer that the caller runs alone; waking a sleeper takes about as long.
constexpr std::chrono::microseconds kSpinTime(200);
// A wait that lasts longer may be for a thread that the system has put on this very core.
constexpr std::chrono::microseconds kSelfishTime(10);
// Scratch is set aside for every thread that a pool may grow to. No phone has more cores than this, and a process that
// is confined to a few of a server's should not pay for all the others.
constexpr int kMostGrownThreads = 12;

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

ThreadPool::ThreadPool(int threads) : shares_(threads) { resize(threads); }

ThreadPool::ThreadPool(const Topology& topology, int limit) : topology_(topology), mask_(affinity_mask()) {
  const int threads = topology.threads_for(mask_);
  shares_ =
      std::vector<Share>(std::min(std::max(threads, std::min(topology.most_threads(), kMostGrownThreads)), limit));
  resize(threads);
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  for (Share& share : shares_) ++share.job;
  {
    const std::lock_guard lock(sleep_mutex_);
    wake_.notify_all();
    recall_.notify_all();
  }
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::resize(int threads) {
  threads = std::min(threads, most_threads());
  try {
    while (std::ssize(workers_) + 1 < threads)
      workers_.emplace_back([this, thread = static_cast<int>(workers_.size()) + 1] { serve(thread); });
  } catch (const std::exception&) {
    threads = static_cast<int>(workers_.size()) + 1;
  }
  const std::lock_guard lock(sleep_mutex_);
  threads_ = threads;
  wake_.notify_all();
  recall_.notify_all();
}

void ThreadPool::count_cycles(double cycles) {
  // Callers that race here may lose a count, which only delays the look.
  const double left = cycles_until_look_.load(std::memory_order_relaxed) - cycles;
  cycles_until_look_.store(left > 0 ? static_cast<int32_t>(left) : 0, std::memory_order_relaxed);
  if (left > 0 || busy_.exchange(true, std::memory_order_acquire)) return;
  cycles_until_look_.store(kCyclesBetweenLooks, std::memory_order_relaxed);
  if (const cpu_set_t mask = affinity_mask(); topology_ && !CPU_EQUAL(&mask, &mask_)) {
    {
      const std::lock_guard lock(sleep_mutex_);
      mask_ = mask;
      ++mask_changes_;
    }
    resize(topology_->threads_for(mask));
  }
  busy_.store(false, std::memory_order_release);
}

void ThreadPool::run(int tasks, const void* body, Call call) {
  if (tasks <= 1 || threads() == 1 || busy_.exchange(true, std::memory_order_acquire)) {
    if (tasks > 0) call(body, 0, tasks, 0);
    return;
  }
  ++jobs_;
  const int sharers = threads();
  for (int thread = sharers - 1, end = tasks; thread >= 0; --thread) {
    const int begin = ceil_div(thread * tasks, sharers);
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
  for (const Share& share : std::span(shares_).first(sharers)) {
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
  const int sharers = threads();
  for (int i = 1; i < sharers; ++i) take_from(shares_[(thread + i) % sharers], false, thread);
}

void ThreadPool::serve(int thread) {
  const std::atomic<uint32_t>& job = shares_[thread].job;
  for (uint32_t seen = 0, seen_masks = 0;;) {
    if (!spin_until([&job, seen] { return job != seen; })) sleep_until_job(thread, seen);
    seen = job;
    if (stopping_) return;
    if (mask_changes_.load(std::memory_order_relaxed) != seen_masks) {
      std::unique_lock lock(sleep_mutex_);
      seen_masks = mask_changes_;
      const cpu_set_t mask = mask_;
      lock.unlock();
      // If this is refused, the worker stays where it may run.
      sched_setaffinity(0, sizeof mask, &mask);
    }
    take_tasks(thread);
  }
}

void ThreadPool::sleep_until_job(int thread, uint32_t seen) {
  const auto has_job = [&] { return shares_[thread].job != seen; };
  std::unique_lock lock(sleep_mutex_);
  while (!has_job()) {
    // A worker that is left out is not counted as a sleeper, so jobs do not wake it.
    recall_.wait(lock, [&] { return has_job() || thread < threads(); });
    ++sleepers_;
    wake_.wait(lock, [&] { return has_job() || thread >= threads(); });
    --sleepers_;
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
