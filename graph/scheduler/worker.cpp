#include "graph/scheduler/worker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <list>

namespace tandem {
namespace {

/// Exit concerns the whole process, so this cannot belong to a context.
struct Registry {
  const pid_t process = getpid();
  std::mutex mutex;
  std::list<Worker*> workers;
};

/// Never destroyed, because a model may be destroyed later than any static object.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

void stop_all() {
  // A forked child has the list but not the threads.
  if (getpid() != registry().process) return;
  const std::lock_guard lock(registry().mutex);
  for (Worker* worker : registry().workers) worker->stop();
}

/// The exiting thread's objects are destroyed before any exit handler runs, even one that a compiler adds mid-build.
void guard_main_thread() {
  if (syscall(SYS_gettid) != getpid()) return;
  struct Guard {
    ~Guard() { stop_all(); }
  };
  thread_local const Guard guard;
}

}  // namespace

Worker::Worker(std::function<void()> work, std::function<void()> interrupt) : interrupt_(std::move(interrupt)) {
  guard_main_thread();
  std::list<Worker*> entry{this};
  const std::lock_guard lock(registry().mutex);
  thread_ = std::thread(std::move(work));
  registry().workers.splice(registry().workers.end(), entry);
}

Worker::~Worker() {
  stop();
  const std::lock_guard lock(registry().mutex);
  registry().workers.remove(this);
}

void Worker::stop() {
  interrupt_();
  std::call_once(joined_, [this] { thread_.join(); });
}

void Worker::precede_exit_handlers() {
  // A driver has added its handlers by the end of its first few builds, and ours are never freed.
  constexpr int64_t kMostHandlers = 16;
  static std::atomic<int64_t> added = 0;
  if (added++ < kMostHandlers) static_cast<void>(std::atexit(stop_all));
}

}  // namespace tandem
