#include "api/inspection/clusters.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/errors.h"
#include "runtime/cpu/system_files.h"
#include "runtime/cpu/topology.h"
#include "runtime/text.h"

namespace tandem {
namespace {

constexpr std::string_view kArmImplementer = "0x41";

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

/// The lines of /proc/cpuinfo that tell a core's kind. Arm cores have the first two, and others the last.
struct CoreKind {
  std::string implementer;
  std::string part;
  std::string model_name;
};

/// One entry for each of `cores`. The file has lines of "key : value", and each core's start with its "processor".
std::vector<CoreKind> read_cpuinfo(const std::string& path, std::span<const int> cores) {
  std::vector<CoreKind> kinds(cores.size());
  size_t current = cores.size();
  for (const std::string& text : lines_of(path)) {
    const std::string_view line = text;
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = trimmed(line.substr(0, colon));
    const std::string_view value = trimmed(line.substr(colon + 1), " \n");
    if (key == "processor")
      current = std::ranges::find(cores, std::strtol(&text[colon + 1], nullptr, 10)) - cores.begin();
    if (current == cores.size()) continue;
    if (key == "CPU implementer") kinds[current].implementer = value;
    if (key == "CPU part") kinds[current].part = value;
    if (key == "model name") kinds[current].model_name = value;
  }
  return kinds;
}

std::string name_of_kind(const CoreKind& core) {
  if (core.part.empty()) return core.model_name;
  for (const auto& [part, name] : kArmCores) {
    if (core.implementer == kArmImplementer && core.part == part) return std::string(name);
  }
  return concat("implementer ", core.implementer, " part ", core.part);
}

}  // namespace

std::vector<ClusterReport> clusters_of(std::span<const int> cores, const std::string& root) {
  const std::vector<CoreKind> kinds = read_cpuinfo(root + "/proc/cpuinfo", cores);
  std::vector<ClusterReport> clusters;
  for (size_t i = 0; i < cores.size(); ++i) {
    const CoreSpeed speed = speed_of(cores[i], root);
    const ClusterReport alone{name_of_kind(kinds[i]), speed.max_khz / 1000, speed.capacity};
    const auto found = std::ranges::find_if(clusters, [&](const ClusterReport& other) {
      return other.kind == alone.kind && other.max_mhz == alone.max_mhz && other.capacity == alone.capacity;
    });
    (found != clusters.end() ? *found : clusters.emplace_back(alone)).cores.push_back(cores[i]);
  }
  return clusters;
}

}  // namespace tandem
