#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/plan.h"

namespace tandem {

/// A runner's instance of a plan: arenas, scratch, streams and planned kernels. It keeps no values from one run to the
/// next, so a runner may change executors between runs, or repeat a failed run on another.
class Executor {
 public:
  static Result<Executor> create(ContextState& context, std::shared_ptr<const Plan> plan);

  /// `ports` has the dense host memory of each input, then of each output. When this returns, with or without success,
  /// no work is pending.
  Status run(std::span<void* const> ports);

 private:
  struct SpaceMemory {
    std::unique_ptr<Buffer> arena;
    std::unique_ptr<Buffer> scratch;
  };
  struct Kernel {
    std::unique_ptr<PlannedKernel> planned;
    Stream* stream = nullptr;
    Binding scratch;
    Window window;
  };
  struct Lane {
    const Backend* backend;
    std::unique_ptr<Stream> stream;
  };

  Executor() = default;
  Result<Stream*> stream_of(Backend& backend);
  Status plan_kernel(NodeChain& chain, const Group& group);
  Status allocate();
  void bind();
  Status perform(const Step& step);

  std::shared_ptr<const Plan> plan_;
  std::vector<SpaceMemory> memory_;
  /// One for each group.
  std::vector<Kernel> kernels_;
  std::vector<Lane> lanes_;
  /// One for each space.
  std::vector<Stream*> space_streams_;
  /// One for each location.
  std::vector<Binding> bindings_;
  /// The locations that are ports.
  std::vector<size_t> port_locations_;
};

}  // namespace tandem
