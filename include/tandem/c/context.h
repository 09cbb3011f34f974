#pragma once

// The C form of tandem/context.h: what models share, and the log. tandem/tandem_c.h gives the rules of every call.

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
  TANDEM_LOG_WARNING = 1,  ///< Tandem goes on without something, such as a missing driver or a damaged cache file.
  TANDEM_LOG_ERROR = 2     ///< The GPU failed, or gave a wrong answer.
};

/// Receives background events that no call returns: a new plan, a GPU failure, a damaged cache.
///
/// It may be called from several threads at once, both the app's (inside a call to Tandem) and Tandem's own. It is not
/// called once the context and everything made from it are destroyed. No lock is held, so it may query, freeze or
/// cancel, but it must not create, run, wait for or destroy any of Tandem's objects. `message` is valid only during the
/// call, and its wording may change in later versions.
typedef void (*tandem_log_callback)(void* data, tandem_log_level level, const char* message);

/// Set `size` to the sizeof the struct. Zero is the default of every other field. Later versions add fields at the end:
/// a newer library takes the fields that an older program lacks as zero, and an older library fails as
/// TANDEM_UNSUPPORTED if a field that it does not know is not zero.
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
