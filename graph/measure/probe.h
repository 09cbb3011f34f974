#pragma once

// Running single kernels outside any plan, to time them and to compare backends on the same inputs.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/lowering/segments.h"

namespace tandem {

/// The same for every call. Floats lie in [-1, 1) and narrow integers anywhere; wide ones, often indices, are 0 or 1.
Result<std::vector<Tensor>> seeded_tensors(const Network& network, std::span<const TensorIndex> tensors);

/// Empty if integers are equal, and floats within `slack` times a share of the largest; otherwise says where not.
std::string difference(const Tensor& expected, const Tensor& actual, double slack = 1);

/// About the most memory that a Sampler takes for the network's values.
int64_t sampling_bytes(const Network& network);

/// One group's kernel with memory of its own.
class Probe {
 public:
  /// Runs the kernel so many times and waits once.
  Status run(int launches);

 private:
  friend class Sampler;

  std::unique_ptr<PlannedKernel> kernel_;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  Binding scratch_;
  RowRange window_;
  std::unique_ptr<Stream> stream_;
};

/// Follows a network's values from unit to unit, as their CPU sides compute them.
class Sampler {
 public:
  /// Sees each kernel after its first run.
  using Visitor = std::function<Status(const FusedGroup&, Probe&)>;

  /// `sources` has a dense tensor for each of sources_of() the network.
  Sampler(ContextState& context, const Network& network, std::span<const Tensor> sources);

  /// Computes the groups in turn without moving on, and gives the last one's first output.
  Result<Tensor> result_of(std::span<const FusedGroup> groups, const Visitor& visit = nullptr);
  /// Computes the next unit.
  Status advance(const Segment& unit, const Visitor& visit = nullptr);
  /// Does so with both its sides, and gives the difference() between them.
  Result<std::string> compare(const Segment& unit, const Visitor& visit = nullptr);

 private:
  Status prepare(const FusedGroup& group, Probe& probe);
  Status compute(const FusedGroup& group, const Visitor& visit);
  Status compute(std::span<const FusedGroup> groups, const Visitor& visit);

  const Network& network_;
  NodeChain chain_;
  std::vector<TensorIndex> storage_of_;
  /// By storage. Values are freed when they have no more readers.
  std::vector<Tensor> values_;
  std::vector<int32_t> readers_;
};

}  // namespace tandem
