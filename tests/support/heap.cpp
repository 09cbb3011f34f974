#include "tests/support/heap.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

using namespace tandem::test::heap;

bool must_fail() {
  if (spares_other_threads && !exposed) return false;
  for (int64_t left = calls_until_failure;;) {
    if (left <= 0) return left < 0 && stays_exhausted;
    if (calls_until_failure.compare_exchange_weak(left, left == 1 ? -1 : left - 1)) return left == 1;
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names that the linker's --wrap uses
extern "C" int __real_posix_memalign(void** memory, size_t alignment, size_t size);
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  ++calls;
  bytes += static_cast<int64_t>(size);
  return must_fail() ? ENOMEM : __real_posix_memalign(memory, alignment, size);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

void* operator new(size_t size, std::align_val_t alignment) {
  void* memory = nullptr;
  if (__wrap_posix_memalign(&memory, std::max(static_cast<size_t>(alignment), sizeof memory), size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}
void* operator new(size_t size) { return operator new(size, std::align_val_t{alignof(std::max_align_t)}); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
