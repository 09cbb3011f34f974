#pragma once

// How many threads to use on a chip whose cores differ in speed.

#include <sched.h>

#include <span>
#include <string>
#include <vector>

#include "runtime/cpu/core_ids.h"

namespace tandem {

/// Either is 0 where sysfs does not give it.
struct CoreSpeed {
  /// Linux's estimate, which unlike frequency accounts for the kind of core.
  long capacity = 0;
  long max_khz = 0;
};

/// `root` is put before the paths under /sys.
CoreSpeed speed_of(int core, const std::string& root);

/// The cores that this thread may run on now. Android narrows it while an app is in the background.
cpu_set_t affinity_mask();
/// The same, as a list.
std::vector<int> allowed_cores();

/// A chip's cores, divided into slow ones and the rest. Slow cores finish their last tile so late that they cost more
/// than they add.
class Topology {
 public:
  /// Both lists are by core number. The slow cores are the slowest cluster of a chip that has several, unless their IDs
  /// show them to be big cores too.
  Topology(std::span<const CoreSpeed> speeds, std::span<const CoreId> ids);
  static Topology of_this_machine();

  /// One for each core of the mask that is not slow, or for each of them if all are. At least 1.
  int threads_for(const cpu_set_t& mask) const;
  /// The most that any mask gives.
  int most_threads() const;

 private:
  cpu_set_t slow_{};
  int cores_ = 0;
};

}  // namespace tandem
