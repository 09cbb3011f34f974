#pragma once

// Groups CPU cores by kind and speed, from what Linux reports in /proc/cpuinfo and /sys.

#include <span>
#include <string>
#include <vector>

#include "tandem/inspection.h"

namespace tandem {

/// In the order of their first cores. `root` is put before each path, so that tests can supply their own files.
std::vector<ClusterReport> clusters_of(std::span<const int> cores, const std::string& root = "");

}  // namespace tandem
