#pragma once

// Optional macros that pass a failure on to the caller. tandem/tandem.h does not include them.

#include "tandem/status.h"

/// Returns from the calling function if `expression`, a Status, is a failure.
#define TANDEM_TRY(expression)                                            \
  do {                                                                    \
    if (::tandem::Status tried = (expression); !tried.ok()) return tried; \
  } while (false)

/// Assigns a Result's value, as in TANDEM_ASSIGN(auto buffer, allocate(n)), or returns its failure.
#define TANDEM_ASSIGN(target, expression) TANDEM_ASSIGN_VIA(TANDEM_PASTE(result_, __LINE__), target, expression)

#define TANDEM_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                         \
  if (!result.ok()) return result.status();           \
  target = *std::move(result)
#define TANDEM_PASTE(a, b) TANDEM_PASTE_EXPANDED(a, b)
#define TANDEM_PASTE_EXPANDED(a, b) a##b
