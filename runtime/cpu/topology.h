#pragma once

#include <span>
#include <string>
#include <vector>

namespace tandem {

/// The cores that this thread's affinity mask allows.
std::vector<int> allowed_cores();

/// The cores worth a thread each: all but the slowest cluster, or all if they are alike or their speeds are unknown.
/// Slow cores finish their last tile so late that they cost more than they add.
std::vector<int> fast_cores(std::span<const int> cores, const std::string& sysfs = "/sys/devices/system/cpu");

}  // namespace tandem
