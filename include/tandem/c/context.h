#pragma once

#include "tandem/c/status.h"

// NOLINTBEGIN(modernize-use-using): this is C
#ifdef __cplusplus
extern "C" {
#endif

/// The version of the library that is running, as "MAJOR.MINOR.PATCH".
TANDEM_API const char* tandem_version(void);

typedef int32_t tandem_backend;
enum {
  TANDEM_BACKEND_AUTO = 0,
  TANDEM_BACKEND_CPU = 1,
  TANDEM_BACKEND_GPU = 2,
  TANDEM_BACKEND_REFERENCE = 3  ///< Plain scalar loops, for checking the others.
};

typedef int32_t tandem_log_level;
enum {
  TANDEM_LOG_INFO = 0,     ///< A model has a new plan.
  TANDEM_LOG_WARNING = 1,  ///< Something is done without, such as a driver or a damaged cache.
  TANDEM_LOG_ERROR = 2     ///< The GPU failed, or gave a wrong answer.
};

/// Is called on threads that are in a call to Tandem and on Tandem's own, by several at once, and never once the
/// context and all that was made from it are destroyed. No lock is held, so it may query, freeze or cancel; it must
/// not make, run, wait for or destroy any of Tandem's objects. `message` lasts for the call.
typedef void (*tandem_log_callback)(void* data, tandem_log_level level, const char* message);

/// Options start with their own size, and zero is every other field's default. Later versions add fields at the end:
/// those that the caller lacks are taken as zero, and those that the library lacks must be.
typedef struct tandem_context_options {
  uint32_t size;
  /// How many threads compute on the CPU, counting the caller's. With 0, Tandem chooses.
  int32_t threads;
  /// Where measurements and compiled programs are kept from one process to the next.
  const char* cache_dir;
  /// The text of a tuning file, as `tandem tune --output` writes it.
  const char* tuning;
  tandem_log_callback log;
  void* log_data;
} tandem_context_options;

/// The threads, the GPU and its compiled programs. Thread-safe.
typedef struct tandem_context tandem_context;

/// `options` may be NULL.
TANDEM_API tandem_status tandem_context_create(const tandem_context_options* options, tandem_context** context);
TANDEM_API void tandem_context_destroy(tandem_context* context);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using)
