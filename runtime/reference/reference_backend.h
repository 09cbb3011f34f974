#pragma once

// The reference backend: scalar loops that read like each operator's formula, and share no code with the tuned kernels.
// Tests and `tandem verify` compare the other backends with it.

#include <memory>

#include "core/backend.h"

namespace tandem {

/// It runs on the calling thread, and takes every valid operation but the few that operators.h marks as CPU-only.
Result<std::unique_ptr<Backend>> make_reference_backend();

}  // namespace tandem
