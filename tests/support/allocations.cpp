#include "tests/support/allocations.h"

#include <cstdlib>
#include <new>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/lsan_interface.h>
#define TANDEM_HAS_LSAN
// The bounds of this program's own code, from the linker.
extern "C" const char program_start asm("__executable_start"), etext;
#endif
#endif

namespace {
thread_local size_t count = 0;
}

size_t tandem::test::allocation_count() { return count; }

void* operator new(size_t size) {
  ++count;
  void* memory = std::malloc(size == 0 ? 1 : size);
  if (memory == nullptr) throw std::bad_alloc();
#ifdef TANDEM_HAS_LSAN
  // PoCL's compiler leaks one object whose stack ends here, so that no suppression can name it.
  const auto* caller = static_cast<const char*>(__builtin_return_address(0));
  if (caller < &program_start || caller >= &etext) __lsan_ignore_object(memory);
#endif
  return memory;
}
// A sanitizer has its own of these, which would not match the delete below.
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++count;
  return std::malloc(size == 0 ? 1 : size);
}
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
