#include "graph/scheduler/crash_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "core/errors.h"
#include "runtime/os/files.h"
#include "runtime/os/fork.h"

namespace tandem {
namespace {

constexpr std::string_view kMarkerPrefix = "gpu-crash-";
constexpr size_t kCrashesAllowed = 2;
constexpr int64_t kMarkerSeconds = int64_t{7} * 24 * 3600;
constexpr std::array kFatalSignals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
constexpr size_t kSignalStackBytes = size_t{128} << 10;

/// What the signal handler reads. It has no destructor, since a signal may come at any time.
struct Watches {
  /// One more than the descriptor of each watched folder, or 0. The watches beyond these are done without.
  std::array<std::atomic<int>, 16> folders;
  /// A process has one name, so that its crash counts once however many models it was trying.
  std::array<char, 64> marker;
  std::atomic<pid_t> process;
  std::array<struct sigaction, kFatalSignals.size()> previous;
  /// Ours stays among a signal's handlers if another was installed over it, because that one may pass signals on.
  std::array<bool, kFatalSignals.size()> is_installed;
} watches;

bool is_taken(const std::atomic<int>& slot) { return slot != 0; }

/// Guards changes to `watches`.
ForkSafeMutex& watches_mutex() {
  static auto* const mutex = new ForkSafeMutex;
  return *mutex;
}

/// It is safe to call in a signal handler.
void set_markers(bool has_crashed) {
  if (getpid() != watches.process) return;
  for (const std::atomic<int>& slot : watches.folders) {
    const int folder = slot - 1;
    if (folder < 0) continue;
    if (has_crashed) {
      close(openat(folder, watches.marker.data(), O_CREAT | O_WRONLY | O_CLOEXEC | O_NONBLOCK, 0600));
    } else {
      unlinkat(folder, watches.marker.data(), 0);
    }
  }
}

bool has_default_action(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
}

void on_fatal_signal(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool was_sent = info->si_code <= 0;
  if (!was_sent || info->si_pid == getpid()) set_markers(true);

  const struct sigaction& previous = watches.previous[std::ranges::find(kFatalSignals, signal) - kFatalSignals.begin()];
  const bool is_handled = previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN;
  if (!is_handled || (previous.sa_flags & SA_RESETHAND) != 0) {
    static_cast<void>(std::signal(signal, is_handled ? SIG_DFL : previous.sa_handler));
  }
  if (is_handled) {
    (previous.sa_flags & SA_SIGINFO) != 0 ? previous.sa_sigaction(signal, info, context) : previous.sa_handler(signal);
    // A crash reporter restores the default action before it returns, whereas a Java machine has dealt with the fault.
    if (signal != SIGABRT && !has_default_action(signal)) set_markers(false);
  } else if (was_sent || signal == SIGTRAP) {
    // Any other fault recurs when this returns, with its address for the core dump.
    static_cast<void>(std::raise(signal));
  }
  errno = saved_errno;
}

void install_handlers() {
  for (size_t i = 0; i < kFatalSignals.size(); ++i) {
    if (std::exchange(watches.is_installed[i], true)) continue;
    sigaction(kFatalSignals[i], nullptr, &watches.previous[i]);
    struct sigaction ours = watches.previous[i];
    ours.sa_sigaction = on_fatal_signal;
    ours.sa_flags = SA_SIGINFO | SA_ONSTACK | (ours.sa_flags & (SA_RESTART | SA_NODEFER));
    sigaction(kFatalSignals[i], &ours, nullptr);
  }
}

void remove_handlers() {
  for (size_t i = 0; i < kFatalSignals.size(); ++i) {
    struct sigaction current{};
    sigaction(kFatalSignals[i], nullptr, &current);
    if (current.sa_sigaction == on_fatal_signal) sigaction(kFatalSignals[i], &watches.previous[i], nullptr);
    watches.is_installed[i] = current.sa_sigaction != on_fatal_signal && current.sa_handler != SIG_DFL;
  }
}

/// exit() destroys the calling thread's objects first.
struct ExitDetector {
  ~ExitDetector() {
    if (is_watching) set_markers(true);
  }
  bool is_watching = false;
};
thread_local ExitDetector exit_detector;

}  // namespace

CrashWatch::CrashWatch(std::string folder) : folder_(std::move(folder)) {
  if (!folder_.empty()) start();
}

void CrashWatch::start() {
  const std::string marker = concat(kMarkerPrefix, std::time(nullptr), "-", getpid());
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) signal_stack_.resize(kSignalStackBytes);
  const std::lock_guard lock(watches_mutex());
  if (watches.process != getpid()) {
    std::ranges::fill(watches.folders, 0);
    watches.marker = {};
    marker.copy(watches.marker.data(), watches.marker.size() - 1);
    watches.process = getpid();
  }
  const auto slot = std::ranges::find_if_not(watches.folders, is_taken);
  const int descriptor = slot != watches.folders.end() ? open_folder(folder_) : -1;
  if (descriptor < 0) return;
  slot_ = &*slot;
  *slot_ = descriptor + 1;
  stack = {.ss_sp = signal_stack_.data(), .ss_size = signal_stack_.size()};
  if (!signal_stack_.empty()) sigaltstack(&stack, nullptr);
  exit_detector.is_watching = true;
  install_handlers();
}

CrashWatch::~CrashWatch() {
  if (slot_ == nullptr) return;
  exit_detector.is_watching = false;
  const stack_t none{.ss_flags = SS_DISABLE};
  if (!signal_stack_.empty()) sigaltstack(&none, nullptr);
  const std::lock_guard lock(watches_mutex());
  if (std::ranges::count_if(watches.folders, is_taken) == 1) {
    // This is the last watch, so the process has survived whatever made a marker.
    set_markers(false);
    remove_handlers();
  }
  close(slot_->exchange(0) - 1);
}

Status CrashWatch::check_history() const {
  if (folder_.empty()) return {};
  size_t crashes = 0;
  for (const FolderEntry& marker : list_folder(folder_, kMarkerPrefix)) {
    const bool is_recent = std::abs(std::time(nullptr) - marker.modified / 1'000'000'000) < kMarkerSeconds;
    if (!is_recent) unlink(marker.path.c_str());
    crashes += is_recent ? 1 : 0;
  }
  if (crashes < kCrashesAllowed) return {};
  return failure(StatusCode::device_error,
                 "earlier processes crashed while they tried the GPU; to try it again within a week, delete ", folder_,
                 "/", kMarkerPrefix, "*");
}

void CrashWatch::forgive() const {
  if (folder_.empty()) return;
  for (const FolderEntry& marker : list_folder(folder_, kMarkerPrefix)) unlink(marker.path.c_str());
}

}  // namespace tandem
