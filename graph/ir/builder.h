#pragma once

// The one way to make a Network. The .tflite importer, the delegate and the public Graph all add their nodes to a
// NetworkBuilder, which validates them, infers their shapes and folds constants as it goes.

#include <functional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "graph/ir/network.h"
#include "runtime/context.h"

namespace tandem {

/// Shapes to build with, in place of those that a model declares.
struct Resizing {
  /// For the leading inputs, in order.
  std::vector<Shape> inputs;
  /// If positive, replaces each input's first extent, and a leading 1 in each reshape.
  int32_t batch = 0;
};

/// How much work a builder may spend on constant folding, in the units of steps_of(). A load cannot be cancelled, so
/// this is what bounds its time. A node beyond the allowance is kept, and computed on every run.
struct FoldingAllowance {
  /// A node of at most so many steps is always folded, so that shapes can be computed whatever came before them.
  double for_any_node = 4096;
  /// What is left for the larger nodes together.
  double steps = 1 << 27;
  /// Is added to `steps` for each byte that the model stores, since a large model may have large weights to rearrange.
  double for_each_stored_byte = 8;
};

/// Makes a Network, validating each piece and inferring each shape. A failed call leaves the network valid.
class NetworkBuilder {
 public:
  /// Constants are folded only if there is a context to compute them in. A node whose inputs are all constant or empty
  /// is then replaced by its outputs' values, as far as the FoldingAllowance goes.
  explicit NetworkBuilder(ContextState* context = nullptr, Resizing resizing = {}, const Budget& budget = {})
      : context_(context), resizing_(std::move(resizing)), network_{.budget = budget} {}

  /// Makes this a dry run once `bytes` of constants have been computed: later ones are counted against the budget, but
  /// not computed. If it has_postponed() any, the network cannot run, but shows whether a full build would fit.
  void postpone_after(int64_t bytes) { computable_bytes_ = bytes; }
  bool has_postponed() const { return !postponed_.empty(); }

  void set_allowance(const FoldingAllowance& allowance) { allowance_ = allowance; }
  /// Raises the FoldingAllowance for the size of the model's file, or of constants that the caller holds.
  void note_stored_bytes(size_t bytes) {
    allowance_.steps += allowance_.for_each_stored_byte * static_cast<double>(bytes);
  }
  /// Whether the tensor depends only on constants, but was not folded because the allowance ran out.
  bool is_too_costly(TensorIndex tensor) const { return too_costly_.contains(tensor); }
  /// The node that writes the tensor's bytes, looking through views. Null if there is none.
  const Node* writer_of(TensorIndex tensor) const;

  Result<TensorIndex> add_input(std::string_view name, TensorInfo info);
  Result<TensorIndex> add_constant(std::string_view name, const Operand& constant);
  /// For a constant that must be expanded, such as a sparse one. `compute` is called only if the budget has room.
  Result<TensorIndex> add_constant(std::string_view name, const TensorInfo& info,
                                   const std::function<Result<Operand>()>& compute);
  /// Returns the index of the first output; the others have the next indices. `outputs` may give types and
  /// quantization, as for an Operator. An error does not name the node, so the caller should add that.
  Result<TensorIndex> add_node(int32_t origin, Op op, std::span<const TensorIndex> inputs,
                               std::span<const TensorInfo> outputs);
  Status add_output(TensorIndex tensor);
  /// Returns the state's `current` tensor. Until update_state(), a run leaves it as it was.
  Result<TensorIndex> add_state(std::string_view name, TensorInfo info);
  /// Makes `next`, which must have the same description, the value of the state in the following run.
  Status update_state(TensorIndex current, TensorIndex next);
  /// Names the mapped file that constants will point into.
  void set_file(std::shared_ptr<const MappedFile> file) { network_.file = std::move(file); }
  void open_axes(TensorIndex input, uint32_t axes) { network_.tensors[input].open_axes = axes; }
  void set_name(TensorIndex tensor, std::string_view name) { network_.tensors[tensor].name = name; }

  /// Applies Resizing::batch to a shape that the model gives for `tensor`, such as the target of a reshape.
  Shape with_batch(Shape shape, TensorIndex tensor) const;
  bool contains(TensorIndex tensor) const { return tensor >= 0 && tensor < std::ssize(network_.tensors); }
  /// The tensor's description, and its values if it is constant. The builder must have a context.
  Result<Operand> operand(TensorIndex tensor) const;
  const Network& network() const { return network_; }
  Network finish() && { return std::move(network_); }

 private:
  Result<TensorIndex> add_tensor(NetworkTensor tensor);
  /// No tuned kernel is given an empty input. It counts as a constant, and the reference computes its reader at load; a
  /// concat just drops it, and any other node that would still have work to do is refused.
  bool is_empty(TensorIndex tensor) const { return tensor != kAbsent && network_.tensors[tensor].info.bytes() == 0; }
  Status fold(const Node& node);
  /// Whether the allowance has room to fold this operation. If so, the work is deducted from it.
  bool admit_work(const Operation& operation, std::span<const TensorIndex> inputs);
  void keep(Node node);
  /// Counts the values of new constants, and returns whether to compute them. That takes `working_bytes` more.
  Result<bool> admit_values(std::span<const TensorIndex> tensors, int64_t working_bytes);

  ContextState* context_;
  Resizing resizing_;
  Network network_;
  int64_t computable_bytes_ = INT64_MAX;
  std::set<TensorIndex> postponed_;
  FoldingAllowance allowance_;
  std::set<TensorIndex> too_costly_;
  /// By tensor, for writer_of().
  std::vector<NodeIndex> writers_;
};

/// Adds a whole model to a builder. A Model keeps its source and is resized by building again, so that attributes and
/// constants which were computed from shapes are computed afresh.
using ModelSource = std::function<Status(NetworkBuilder&)>;

/// A source that replays `network` into a builder. The network must have been built without folding.
ModelSource source_of(Network network);

}  // namespace tandem
