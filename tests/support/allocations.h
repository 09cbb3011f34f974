#pragma once

#include <cstddef>

namespace tandem::test {

/// How often this thread has called operator new.
size_t allocation_count();

}  // namespace tandem::test
