#include "tools/command/clusters.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string_view>

#include "core/errors.h"
#include "runtime/cpu/topology.h"

namespace tandem::command {
namespace {

constexpr std::string_view kArm = "0x41";

/// By the part number in the main ID register.
constexpr std::pair<std::string_view, std::string_view> kArmCores[] = {
    {"0xc07", "Cortex-A7"},   {"0xc09", "Cortex-A9"},   {"0xc0e", "Cortex-A17"},  {"0xc0f", "Cortex-A15"},
    {"0xd03", "Cortex-A53"},  {"0xd04", "Cortex-A35"},  {"0xd05", "Cortex-A55"},  {"0xd07", "Cortex-A57"},
    {"0xd08", "Cortex-A72"},  {"0xd09", "Cortex-A73"},  {"0xd0a", "Cortex-A75"},  {"0xd0b", "Cortex-A76"},
    {"0xd0c", "Neoverse-N1"}, {"0xd0d", "Cortex-A77"},  {"0xd40", "Neoverse-V1"}, {"0xd41", "Cortex-A78"},
    {"0xd44", "Cortex-X1"},   {"0xd46", "Cortex-A510"}, {"0xd47", "Cortex-A710"}, {"0xd48", "Cortex-X2"},
    {"0xd49", "Neoverse-N2"}, {"0xd4d", "Cortex-A715"}, {"0xd4e", "Cortex-X3"},   {"0xd4f", "Neoverse-V2"},
    {"0xd80", "Cortex-A520"}, {"0xd81", "Cortex-A720"}, {"0xd82", "Cortex-X4"},   {"0xd85", "Cortex-X925"},
    {"0xd87", "Cortex-A725"},
};

using Fields = std::map<std::string, std::string>;

/// Each core's "key : value" lines.
std::map<int, Fields> read_cpuinfo(const std::string& path) {
  std::map<int, Fields> cores;
  std::ifstream file(path);
  int core = -1;
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    const std::string key = line.substr(0, line.find_last_not_of(" \t:", colon) + 1);
    const std::string value = line.substr(colon + 2);
    if (key == "processor") core = static_cast<int>(std::strtol(value.c_str(), nullptr, 10));
    cores[core][key] = value;
  }
  return cores;
}

std::string kind_of(Fields& core) {
  const std::string& implementer = core["CPU implementer"];
  const std::string& part = core["CPU part"];
  if (part.empty()) return core["model name"];
  for (const auto& [number, name] : kArmCores) {
    if (implementer == kArm && part == number) return std::string(name);
  }
  return concat("implementer ", implementer, " part ", part);
}

}  // namespace

std::vector<Cluster> clusters_of(std::span<const int> cores, const std::string& root) {
  std::map<int, Fields> cpuinfo = read_cpuinfo(root + "/proc/cpuinfo");
  std::vector<Cluster> clusters;
  for (const int core : cores) {
    const CoreSpeed speed = speed_of(core, root);
    const Cluster alone{kind_of(cpuinfo[core]), speed.max_khz / 1000, speed.capacity};
    auto cluster = std::ranges::find_if(clusters, [&](const Cluster& other) {
      return other.kind == alone.kind && other.max_mhz == alone.max_mhz && other.capacity == alone.capacity;
    });
    if (cluster == clusters.end()) cluster = clusters.insert(cluster, alone);
    cluster->cores.push_back(core);
  }
  return clusters;
}

}  // namespace tandem::command
