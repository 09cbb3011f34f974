#include "runtime/cpu/topology.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/errors.h"

namespace tandem {
namespace {

/// 0 if the file is missing or holds no number.
long read_number(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return 0;
  std::array<char, 32> line{};
  const bool was_read = std::fgets(line.data(), line.size(), file) != nullptr;
  std::fclose(file);
  return was_read ? std::strtol(line.data(), nullptr, 10) : 0;
}

/// Empty unless every core has the measure.
std::vector<long> read_speeds(std::span<const int> cores, const std::string& sysfs, long CoreSpeed::* measure) {
  std::vector<long> speeds;
  for (const int core : cores) {
    speeds.push_back(speed_of(core, sysfs).*measure);
    if (speeds.back() <= 0) return {};
  }
  return speeds;
}

}  // namespace

CoreSpeed speed_of(int core, const std::string& sysfs) {
  const std::string folder = concat(sysfs, "/cpu", core);
  return {read_number(folder + "/cpu_capacity"), read_number(folder + "/cpufreq/cpuinfo_max_freq")};
}

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return {0};
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

std::vector<int> fast_cores(std::span<const int> cores, const std::string& sysfs) {
  std::vector<long> speeds = read_speeds(cores, sysfs, &CoreSpeed::capacity);
  if (speeds.empty()) speeds = read_speeds(cores, sysfs, &CoreSpeed::max_khz);
  if (speeds.empty()) return {cores.begin(), cores.end()};

  // Desktop processors boost a few favoured cores slightly higher, which does not make the others a slow cluster.
  const auto [slowest, fastest] = std::ranges::minmax(speeds);
  const bool alike = slowest > fastest - fastest / 10;
  std::vector<int> fast;
  for (size_t i = 0; i < cores.size(); ++i) {
    if (alike || speeds[i] > slowest) fast.push_back(cores[i]);
  }
  return fast;
}

}  // namespace tandem
