#pragma once

// What --trace writes.

#include <string>

#include "tandem/model.h"

namespace tandem::command {

/// Runs once, and writes what each processor did in the Trace Event format that Perfetto reads.
Status run_traced(Runner& runner, const std::string& path);

}  // namespace tandem::command
