#include "api/c/conversions.h"

using namespace tandem;
using namespace tandem::c_api;

static_assert(static_cast<int>(LogLevel::error) == TANDEM_LOG_ERROR);
// Padding at the end would be taken for the fields that later versions put there.
static_assert(sizeof(tandem_context_options) == offsetof(tandem_context_options, log_data) + sizeof(void*));

const char* tandem_version() { return version(); }

tandem_status tandem_context_create(const tandem_context_options* options, tandem_context** context) {
  return create(context, {""}, [&]() -> Result<Context> {
    tandem_context_options given;
    TANDEM_TRY(read_options(options, given));
    ContextOptions converted{given.threads, text_or_empty(given.cache_dir), text_or_empty(given.tuning)};
    if (given.log != nullptr) {
      converted.log = [log = given.log, data = given.log_data](LogLevel level, const char* message) {
        log(data, static_cast<tandem_log_level>(level), message);
      };
    }
    return Context::create(converted);
  });
}

void tandem_context_destroy(tandem_context* context) { delete context; }
