#pragma once

#include <span>
#include <string>
#include <vector>

namespace tandem::command {

/// Cores of one kind and speed. What the system does not tell is empty or 0.
struct Cluster {
  /// As in "Cortex-A76".
  std::string kind;
  long max_mhz = 0;
  /// Linux's estimate of a core's speed, where the fastest has 1024.
  long capacity = 0;
  std::vector<int> cores;

  bool operator==(const Cluster&) const = default;
};

/// In the order of their first cores. `root` holds proc/ and sys/.
std::vector<Cluster> clusters_of(std::span<const int> cores, const std::string& root = "");

}  // namespace tandem::command
