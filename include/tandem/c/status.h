#pragma once

// Error reporting in the C API: a code that each call returns, and a message that is kept for each thread.

#include <stdint.h>

#include "tandem/export.h"

// NOLINTBEGIN(modernize-use-using): this is C
#ifdef __cplusplus
extern "C" {
#endif

/// Later versions may add failures.
typedef int32_t tandem_status;
enum {
  TANDEM_OK = 0,
  TANDEM_INVALID_ARGUMENT = 1,  ///< The model, operator or tensor is wrong, whichever backend is asked.
  TANDEM_UNSUPPORTED = 2,       ///< The request is valid, but Tandem or the chosen backend cannot run it.
  TANDEM_UNAVAILABLE = 3,       ///< A file, driver or device is missing.
  TANDEM_OUT_OF_MEMORY = 4,
  TANDEM_DEVICE_ERROR = 5,  ///< The GPU driver failed.
  TANDEM_CANCELLED = 6
};

/// The message of the last call that failed on this thread, or "". It lasts until the next one fails.
TANDEM_API const char* tandem_last_error(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)
