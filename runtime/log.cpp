#include "runtime/log.h"

#include <algorithm>

#include "runtime/boundary.h"
#include "runtime/os/background_thread.h"

namespace tandem {

void Log::post(LogLevel level, std::initializer_list<Piece> pieces) {
  if (!callback_) return;
  static_cast<void>(without_exceptions([&] {
    Message message(level, join(pieces));
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(waiting_, message) == 0) waiting_.push_back(std::move(message));
    return Status();
  }));
}

void Log::deliver() {
  std::unique_lock lock(mutex_);
  const std::vector<Message> messages = std::move(waiting_);
  lock.unlock();
  for (const Message& message : messages) {
    BackgroundThread::call_app([this, &message] {
      try {
        callback_(message.first, message.second.c_str());
      } catch (...) {  // NOLINT(bugprone-empty-catch): on Tandem's own threads, it would end the process
      }
    });
  }
}

}  // namespace tandem
