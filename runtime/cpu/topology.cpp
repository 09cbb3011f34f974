#include "runtime/cpu/topology.h"

#include <algorithm>
#include <climits>

#include "runtime/cpu/system_files.h"

namespace tandem {

CoreSpeed speed_of(int core, const std::string& root) {
  return {static_cast<long>(core_number(root, core, "cpu_capacity")),
          static_cast<long>(core_number(root, core, "cpufreq/cpuinfo_max_freq"))};
}

cpu_set_t affinity_mask() {
  cpu_set_t mask{};
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) CPU_SET(0, &mask);
  return mask;
}

std::vector<int> allowed_cores() {
  const cpu_set_t mask = affinity_mask();
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

Topology::Topology(std::span<const CoreSpeed> speeds, std::span<const CoreId> ids)
    : cores_(std::min<int>(static_cast<int>(speeds.size()), CPU_SETSIZE)) {
  const auto measure = std::ranges::any_of(speeds, &CoreSpeed::capacity) ? &CoreSpeed::capacity : &CoreSpeed::max_khz;
  long slowest = LONG_MAX;
  long fastest = 0;
  for (const CoreSpeed& speed : speeds) {
    // An offline core may have no speed.
    if (speed.*measure > 0) slowest = std::min(slowest, speed.*measure);
    fastest = std::max(fastest, speed.*measure);
  }
  // Desktop processors boost a few favoured cores slightly higher, which does not make the others a slow cluster.
  if (slowest > fastest - fastest / 10) return;
  for (int core = 0; core < cores_; ++core) {
    const bool is_big = core < std::ssize(ids) && is_big_core(ids[core]);
    if (speeds[core].*measure == slowest && !is_big) CPU_SET(core, &slow_);
  }
}

Topology Topology::of_this_machine() {
  std::vector<CoreSpeed> speeds(std::max<size_t>(count_present_cores(""), allowed_cores().back() + 1));
  for (int core = 0; core < std::ssize(speeds); ++core) speeds[core] = speed_of(core, "");
#if defined(__aarch64__) || defined(__arm__)
  return {speeds, read_core_ids()};
#else
  return {speeds, {}};
#endif
}

int Topology::threads_for(const cpu_set_t& mask) const {
  cpu_set_t slow;
  CPU_AND(&slow, &mask, &slow_);
  const int fast = CPU_COUNT(&mask) - CPU_COUNT(&slow);
  return fast > 0 ? fast : std::max(CPU_COUNT(&slow), 1);
}

int Topology::most_threads() const { return std::max({cores_ - CPU_COUNT(&slow_), CPU_COUNT(&slow_), 1}); }

}  // namespace tandem
