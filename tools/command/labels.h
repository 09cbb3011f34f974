#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/status.h"

namespace tandem::command {

/// One label for each class, from a UTF-8 file of one label a line. The lines may start with an index, and the file may
/// lack a leading background class that the model has, or have one that the model lacks.
Result<std::vector<std::string>> read_labels(std::string_view file, size_t classes);

}  // namespace tandem::command
