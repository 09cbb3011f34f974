#include "runtime/os/background_thread.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <list>

// The C++ ABI's form of atexit(). Finalizing an owner runs its handlers, and removes them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __cxa_atexit(void (*handler)(void*), void* argument, void* owner) noexcept;
extern "C" void __cxa_finalize(void* owner);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tandem {
namespace {

/// Whether exit() waits for the calling thread.
thread_local bool is_awaited = false;
/// Set while the calling thread finalizes exit handlers only to remove them.
thread_local bool is_removing_handlers = false;

/// The last resort, for an exit() that destroyed one of a driver's objects within a millisecond of its creation, before
/// our handler could be moved ahead. The driver then faults while we wait for it. While this lives, a faulting thread
/// is suspended instead, and the exit goes on without it.
class FaultCatcher {
 public:
  explicit FaultCatcher(int exit_status) {
    status = exit_status;
    struct sigaction action{};
    action.sa_handler = suspend;
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &action, &previous_[i]);
  }
  FaultCatcher(const FaultCatcher&) = delete;
  FaultCatcher& operator=(const FaultCatcher&) = delete;
  ~FaultCatcher() {
    if (has_caught) static_cast<void>(std::fflush(nullptr));
    for (size_t i = 0; !has_caught && i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  }

  static inline std::atomic<bool> has_caught = false;

 private:
  /// The thread may hold a lock that a later exit handler needs, so the exit gets only a few seconds.
  static void suspend(int /*signal*/) {
    has_caught = true;
    sleep(5);
    _exit(status);
  }

  static constexpr std::array kSignals{SIGSEGV, SIGBUS, SIGABRT};
  static inline std::atomic<int> status = 0;
  std::array<struct sigaction, kSignals.size()> previous_{};
};

}  // namespace

/// The process's background threads. Exit concerns them all, so this cannot belong to a context.
class ThreadRegistry {
 public:
  /// It is never destroyed, because a model may outlive every static object. A forked child starts a new one.
  static ThreadRegistry& instance() {
    ThreadRegistry* registry = current;
    if (registry != nullptr && !registry->stamp_.is_inherited()) return *registry;
    auto fresh = std::make_unique<ThreadRegistry>();
    fresh->parents_ = registry;
    return current.compare_exchange_strong(registry, fresh.get()) ? *fresh.release() : *registry;
  }

  /// Interrupts every thread, and waits until each has ended or is in the app's code.
  static void stop_all() {
    ThreadRegistry* const registry = current;
    if (registry == nullptr || registry->stamp_.is_inherited() || is_removing_handlers) return;
    std::unique_lock lock(registry->mutex_);
    registry->is_exiting_ = true;
    for (const BackgroundThread* thread : registry->threads_) thread->interrupt_();
    // A driver may itself call exit(), on one of these threads. A signal handler cannot notify, hence the polling.
    while (registry->awaited_ > (is_awaited ? 1 : 0) && !FaultCatcher::has_caught)
      registry->changed_.wait_for(lock, std::chrono::milliseconds(10));
    for (BackgroundThread* thread : registry->threads_) {
      if (thread->has_ended_ && thread->thread_->joinable()) thread->thread_->join();
    }
  }

  void start(BackgroundThread& thread, std::function<void()> work) {
    std::list<BackgroundThread*> entry{&thread};
    const std::lock_guard lock(mutex_);
    if (is_exiting_) thread.interrupt_();
    *thread.thread_ = std::thread([this, &thread, body = std::move(work)]() mutable {
      is_awaited = true;
      body();
      body = nullptr;
      const std::lock_guard ending(mutex_);
      thread.has_ended_ = true;
      is_awaited = false;
      --awaited_;
      changed_.notify_all();
    });
    ++awaited_;
    threads_.splice(threads_.end(), entry);
  }

  void remove(BackgroundThread& thread) {
    const std::lock_guard lock(mutex_);
    threads_.remove(&thread);
  }

  /// Returns whether the process is exiting.
  bool set_awaited(bool awaited) {
    const std::lock_guard lock(mutex_);
    is_awaited = awaited;
    awaited_ += awaited ? 1 : -1;
    changed_.notify_all();
    return is_exiting_;
  }

 private:
  static inline std::atomic<ThreadRegistry*> current = nullptr;

  ProcessStamp stamp_;
  /// Kept reachable for leak checkers.
  ThreadRegistry* parents_ = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<BackgroundThread*> threads_;
  int awaited_ = 0;
  bool is_exiting_ = false;
};

namespace {

/// Also runs when the library is loaded, since apps load their models on other threads.
[[gnu::constructor]] void guard_main_thread() {
  if (syscall(SYS_gettid) != getpid()) return;
  struct Guard {
    ~Guard() { ThreadRegistry::stop_all(); }
  };
  thread_local const Guard guard;
}

/// Adds a lasting handler ahead of those that drivers have added so far. These are never freed, so only the first few
/// calls do so, by when a driver has added all of its own.
void add_exit_handler() {
  constexpr int64_t kMostHandlers = 32;
  static std::atomic<int64_t> added = 0;
  if (added++ < kMostHandlers) static_cast<void>(std::atexit(ThreadRegistry::stop_all));
}

}  // namespace

BackgroundThread::BackgroundThread(std::function<void()> work, std::function<void()> interrupt)
    : interrupt_(std::move(interrupt)) {
  guard_main_thread();
  add_exit_handler();
  ThreadRegistry::instance().start(*this, std::move(work));
}

BackgroundThread::~BackgroundThread() {
  if (thread_.is_inherited()) return;
  interrupt_();
  ThreadRegistry::instance().remove(*this);
  if (thread_->joinable()) thread_->join();
}

void BackgroundThread::call_app(const std::function<void()>& callback) {
  if (!is_awaited) return callback();
  ThreadRegistry& registry = ThreadRegistry::instance();
  if (!registry.set_awaited(false)) callback();
  registry.set_awaited(true);
}

/// Its address is the owner of the handlers that it adds.
struct ExitGuard::Renewal {
  void add_handler() {
#if defined(__GLIBC__)
    // Only glibc tells a handler the exit status, in a second argument.
    void (*const handler)(void*, int) = [](void*, int status) {
      if (is_removing_handlers) return;
      const FaultCatcher catcher(status);
      ThreadRegistry::stop_all();
    };
    __cxa_atexit(reinterpret_cast<void (*)(void*)>(reinterpret_cast<void (*)()>(handler)), nullptr, this);
#else
    __cxa_atexit([](void*) { ThreadRegistry::stop_all(); }, nullptr, this);
#endif
  }

  void remove_handlers() {
    is_removing_handlers = true;
    __cxa_finalize(this);
    is_removing_handlers = false;
  }

  void run() {
    // Removing old handlers leaves a moment without one in front, so it is done seldom.
    constexpr int kHandlersKept = 64;
    std::unique_lock lock(mutex);
    for (int64_t tick = 1; !stop.wait_for(lock, std::chrono::milliseconds(1), [this] { return stopped; }); ++tick) {
      if (tick % kHandlersKept == 0) remove_handlers();
      add_handler();
    }
  }

  std::mutex mutex;
  std::condition_variable stop;
  bool stopped = false;
  std::thread thread{[this] { run(); }};
};

ExitGuard::ExitGuard() : renewal_(std::make_unique<Renewal>()) {}

ExitGuard::~ExitGuard() {
  {
    const std::lock_guard lock(renewal_->mutex);
    renewal_->stopped = true;
  }
  renewal_->stop.notify_one();
  renewal_->thread.join();
  add_exit_handler();
  renewal_->remove_handlers();
}

}  // namespace tandem
