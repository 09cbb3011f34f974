#pragma once

// Reads the file of class names that --labels gives.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tandem/status.h"

namespace tandem::command {

/// One label for each class, from a UTF-8 file of one label a line. The lines may start with an index. The counts must
/// agree, except that a first line which says background may be dropped, and ImageNet's 1000 labels gain one for 1001.
Result<std::vector<std::string>> read_labels(std::string_view file, size_t classes);

}  // namespace tandem::command
