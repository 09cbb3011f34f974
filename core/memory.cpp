#include "core/memory.h"

#include <algorithm>

#include "core/errors.h"

namespace tandem {

Result<AlignedBytes> allocate_bytes(size_t size) {
  void* memory = nullptr;
  if (posix_memalign(&memory, kHostAlignment, std::max<size_t>(size, 1)) != 0) {
    return failure(StatusCode::out_of_memory, "cannot allocate ", size, " bytes");
  }
  return AlignedBytes(static_cast<std::byte*>(memory));
}

}  // namespace tandem
