#pragma once

// One way of running a network: its kernels, the order of work, the hand-overs, and where each tensor lies.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/lowering/groups.h"

namespace tandem {

/// A memory that tensors lie in. Backends that compute in host memory share the first, and any other has its own.
struct Space {
  /// Allocates the arena, and outside the host also moves tensors in and out.
  Backend* backend = nullptr;
  size_t arena_bytes = 0;
};
inline constexpr int32_t kHostSpace = 0;

/// Where a step finds a tensor.
struct Location {
  enum class Kind : uint8_t {
    none,      ///< The kernel needs no binding.
    arena,     ///< `index` is the space.
    port,      ///< Host memory given with each run. `index` counts sources_of() the network, then its sinks.
    constant,  ///< `index` is a place in Plan::constants.
    shared,    ///< `index` is a place in Plan::shared, as the device's kernels see it.
    head,      ///< The same, as the device's side of a split does.
    mapped,    ///< The same, as the host does while it is mapped.
  };
  Kind kind = Kind::none;
  int32_t index = 0;
  size_t offset = 0;
  /// In a device's arena: the port that this is a copy of, if any.
  int32_t port = kAbsent;
  /// For a tensor that is laid into another in an arena: from that one's start, and as in a Binding.
  size_t within = 0;
  size_t pixel_pitch = 0;
};

struct Step {
  enum class Kind : uint8_t {
    compute,   ///< Queues a group's kernel.
    upload,    ///< Queues a copy from the host to the space.
    download,  ///< Queues a copy from the space to the host.
    copy,      ///< Copies within the host, to an output that no kernel writes.
    flush,     ///< Lets the space's backend work while the host does.
    wait,      ///< Until the space's backend has finished.
    map,       ///< Waits likewise, and lends a shared buffer to the host.
    unmap,     ///< Gives it back.
  };
  Kind kind = Kind::compute;
  int32_t space = kHostSpace;
  /// The step's run of Plan::locations: what it reads, then what it writes.
  size_t first_location = 0;
  size_t inputs = 0;
  size_t outputs = 0;
  /// For compute.
  size_t group = 0;
  /// For the copies: which bytes of the tensor.
  size_t offset = 0;
  size_t bytes = 0;
  /// For map and unmap: a place in Plan::shared. To overwrite a split tensor is to map its tail.
  size_t shared = 0;
  Access access = Access::read;

  bool waits() const { return kind == Kind::wait || kind == Kind::map; }
};

/// On unified memory, a tensor that crosses has a buffer to itself, and is not copied.
struct MappedBuffer {
  int32_t space = 0;
  size_t bytes = 0;
  /// For a split tensor: the device writes a head of so many bytes while the host has only the tail mapped.
  size_t head_bytes = 0;
  /// Where the tensor starts in the buffer, so that the tail is aligned.
  size_t offset = 0;
};

/// Immutable, and shared by runners. It holds nothing that a run changes: that is an Executor's.
struct Plan {
  std::shared_ptr<const Network> network;
  std::vector<FusedGroup> groups;
  std::vector<Space> spaces;
  std::vector<MappedBuffer> shared;
  std::vector<Step> steps;
  std::vector<Location> locations;
  /// The values of constants that are outputs of the network.
  std::vector<std::shared_ptr<const void>> constants;

  int64_t arena_bytes() const;
  bool uses_device() const { return spaces.size() > 1; }
};

/// Whether the host computes anything between this step and its next wait.
bool host_works_meanwhile(const Plan& plan, size_t step);

/// Orders the groups' work. A tensor crosses to a space once however many kernels read it there, and the host waits
/// only when it needs a result. Each group must come after all that write its inputs.
Result<std::shared_ptr<const Plan>> make_plan(ContextState& context, std::shared_ptr<const Network> network,
                                              std::vector<FusedGroup> groups);

}  // namespace tandem
