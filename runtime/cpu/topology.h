#pragma once

#include <span>
#include <string>
#include <vector>

namespace tandem {

inline constexpr const char* kCpuSysfs = "/sys/devices/system/cpu";

/// Either is 0 where sysfs does not give it.
struct CoreSpeed {
  /// Linux's estimate, which unlike frequency accounts for the kind of core.
  long capacity = 0;
  long max_khz = 0;
};

CoreSpeed speed_of(int core, const std::string& sysfs);

/// The cores that this thread's affinity mask allows.
std::vector<int> allowed_cores();

/// The cores worth a thread each: all but the slowest cluster, or all if they are alike or their speeds are unknown.
/// Slow cores finish their last tile so late that they cost more than they add.
std::vector<int> fast_cores(std::span<const int> cores, const std::string& sysfs = kCpuSysfs);

}  // namespace tandem
