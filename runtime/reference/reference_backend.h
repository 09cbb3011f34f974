#pragma once

#include <memory>

#include "core/backend.h"

namespace tandem {

/// Runs every valid operation as plain scalar loops on the calling thread, for checking the other backends.
Result<std::unique_ptr<Backend>> make_reference_backend();

}  // namespace tandem
