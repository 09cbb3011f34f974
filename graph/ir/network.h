#pragma once

// A model as plain data: what the builder makes, passes rewrite and plans refer to.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "graph/ir/budget.h"
#include "tandem/ops.h"

namespace tandem {

/// Places in Network::tensors and Network::nodes.
using TensorIndex = int32_t;
using NodeIndex = int32_t;
/// An optional input that is left out, or no node.
inline constexpr int32_t kAbsent = -1;

struct NetworkTensor {
  std::string name;
  TensorInfo info;
  /// For a constant: its values, or the float16 or quantized ones that it is dequantized from whenever it is needed.
  /// Only the kernels' packed copies of such weights then stay in memory.
  Operand stored;
  /// For an input: bit i is set if the model leaves the extent of axis i open.
  uint32_t open_axes = 0;

  bool is_constant() const { return stored.values != nullptr; }
};

struct Node {
  Op op;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  /// The operator's place in the file or Graph, which neither folding, passes nor resizing change.
  int32_t origin = 0;
};

/// Recurrent state. A run reads `current` as it does an input and writes `next` as it does an output, and the run after
/// it finds those values in `current`. It starts as real zeros.
struct State {
  TensorIndex current = kAbsent;
  TensorIndex next = kAbsent;
};

/// Every node is valid, follows the nodes whose outputs it reads, and is the only one to write its own.
struct Network {
  std::vector<NetworkTensor> tensors;
  std::vector<Node> nodes;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  std::vector<State> states;
  /// Once the passes have run, all is spent but what an Executor allocates.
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
