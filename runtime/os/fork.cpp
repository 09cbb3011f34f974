#include "runtime/os/fork.h"

#include <pthread.h>

#include "core/errors.h"

namespace tandem {
namespace {

// Models may be destroyed after static objects, so none of these has a destructor.
pthread_mutex_t mutex_list_lock = PTHREAD_MUTEX_INITIALIZER;
ForkSafeMutex* first_mutex = nullptr;
std::atomic<bool> driver_is_parents = false;

}  // namespace

std::atomic<uint32_t> ProcessStamp::fork_depth = 0;

ProcessStamp::ProcessStamp() : depth_(fork_depth) {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++fork_depth; });
}

ForkSafeMutex::ForkSafeMutex() {
  [[maybe_unused]] static const int once = pthread_atfork(lock_all, unlock_all, unlock_all);
  pthread_mutex_lock(&mutex_list_lock);
  next_ = std::exchange(first_mutex, this);
  if (next_ != nullptr) next_->previous_ = this;
  pthread_mutex_unlock(&mutex_list_lock);
}

ForkSafeMutex::~ForkSafeMutex() {
  pthread_mutex_lock(&mutex_list_lock);
  (previous_ != nullptr ? previous_->next_ : first_mutex) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
  pthread_mutex_unlock(&mutex_list_lock);
}

void ForkSafeMutex::lock_all() {
  pthread_mutex_lock(&mutex_list_lock);
  for (ForkSafeMutex* each = first_mutex; each != nullptr; each = each->next_) each->lock();
}

void ForkSafeMutex::unlock_all() {
  for (ForkSafeMutex* each = first_mutex; each != nullptr; each = each->next_) each->unlock();
  pthread_mutex_unlock(&mutex_list_lock);
}

Status claim_driver() {
  if (driver_is_inherited()) {
    return failure(StatusCode::unavailable,
                   "this process was forked after the GPU's driver was loaded, and cannot use it: fork earlier, or "
                   "start a new program");
  }
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { driver_is_parents = true; });
  return {};
}

bool driver_is_inherited() { return driver_is_parents.load(std::memory_order_relaxed); }

}  // namespace tandem
