#pragma once

// The graph's intermediate representation: a model as plain arrays of tensors and nodes. A NetworkBuilder makes it, the
// passes rewrite it, and plans refer to it by index.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/ir/budget.h"
#include "tandem/ops.h"

namespace tandem {

/// Indices into Network::tensors and Network::nodes.
using TensorIndex = int32_t;
using NodeIndex = int32_t;
/// An optional input that is left out, or no node.
inline constexpr int32_t kAbsent = -1;

struct NetworkTensor {
  std::string name;
  TensorInfo info;
  /// A constant's values. They may be quantized, or of the other float type, while `info` says float32 or float16.
  /// operand_of() then converts them on each use, so that no converted copy stays beside the kernels' packed one.
  Operand stored;
  /// For an input: bit i is set if the model leaves the extent of axis i open.
  uint32_t open_axes = 0;

  bool is_constant() const { return stored.values != nullptr; }
};

struct Node {
  Op op;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  /// The index of the file's or the Graph's operator that this node came from. Messages and placements use it, since
  /// folding, passes and resizing leave it alone.
  int32_t origin = 0;
  /// Set on a float32 node that a plan may move to float16, if it places it on a GPU that computes in that.
  bool allows_half = false;
};

/// A node's tensors, gathered so that an Operation can refer to them.
struct NodeOperands {
  std::vector<Operand> inputs;
  std::vector<TensorInfo> outputs;
};

/// Recurrent state. A run reads `current` as it does an input and writes `next` as it does an output, and the run after
/// it finds those values in `current`. It starts as real zeros.
struct State {
  TensorIndex current = kAbsent;
  TensorIndex next = kAbsent;
};

/// Every node is valid, the nodes are in topological order, and each tensor is written by at most one node.
struct Network {
  std::vector<NetworkTensor> tensors;
  std::vector<Node> nodes;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  std::vector<State> states;
  /// What the model has used of its Limits. After loading, only an Executor's memory is still to be counted.
  Budget budget;
  /// The mapped file that some constants lie in, if any. graph/ir/file_constants.h says which.
  std::shared_ptr<const class MappedFile> file = nullptr;
};

/// As in `node 12 (ADD "block3/add")`, where the name is that of the node's first output.
std::string describe_node(int32_t origin, std::string_view op, std::string_view name);
std::string describe(const Network& network, const Node& node);
/// As in `input 0 "image"`.
std::string describe_tensor(std::string_view role, int64_t index, std::string_view name);

}  // namespace tandem
