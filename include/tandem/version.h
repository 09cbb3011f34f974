#pragma once

// The library's version.

#include "tandem/export.h"

namespace tandem {

/// The version of the library that is running, as "MAJOR.MINOR.PATCH".
TANDEM_API const char* version();

}  // namespace tandem
