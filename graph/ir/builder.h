#pragma once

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

/// How much a builder may compute, in the steps of graph/ir/work.h. Nothing can cancel a load, so this bounds its time.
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
  /// With a context to compute in, a node whose inputs are all constant or empty becomes constants itself, unless
  /// that is beyond the FoldingAllowance.
  explicit NetworkBuilder(ContextState* context = nullptr, Resizing resizing = {}, const Budget& budget = {})
      : context_(context), resizing_(std::move(resizing)), network_{.budget = budget} {}

  /// Once so many bytes of constants have been computed, others are only counted. A network that has_postponed() any
  /// cannot run, but tells whether the whole would be within its budget.
  void postpone_after(int64_t bytes) { computable_bytes_ = bytes; }
  bool has_postponed() const { return !postponed_.empty(); }

  void set_allowance(const FoldingAllowance& allowance) { allowance_ = allowance; }
  /// Tells of so many bytes of the model's file, or of constants that the caller holds.
  void note_stored_bytes(size_t bytes) {
    allowance_.steps += allowance_.for_each_stored_byte * static_cast<double>(bytes);
  }
  /// Whether the tensor depends on constants alone, but is left for each run to compute.
  bool is_too_costly(TensorIndex tensor) const { return too_costly_.contains(tensor); }
  /// The node that writes the tensor's bytes, looking through views. Null if there is none.
  const Node* writer_of(TensorIndex tensor) const;

  Result<TensorIndex> add_input(std::string_view name, TensorInfo info);
  Result<TensorIndex> add_constant(std::string_view name, const Operand& constant);
  /// For values that take more memory than their source does.
  Result<TensorIndex> add_constant(std::string_view name, const TensorInfo& info,
                                   const std::function<Result<Operand>()>& compute);
  /// Returns the first output, which the others follow. `outputs` is as for an Operator. The caller names the node in a
  /// failure.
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

  /// A shape that the model gives `tensor`, after Resizing::batch.
  Shape with_batch(Shape shape, TensorIndex tensor) const;
  bool contains(TensorIndex tensor) const { return tensor >= 0 && tensor < std::ssize(network_.tensors); }
  /// With its values, if it is constant. Needs a context.
  Result<Operand> operand(TensorIndex tensor) const;
  const Network& network() const { return network_; }
  Network finish() && { return std::move(network_); }

 private:
  Result<TensorIndex> add_tensor(NetworkTensor tensor);
  /// No tuned kernel is given an empty input. It counts as a constant, and the reference computes its reader at load; a
  /// join just drops it, and any other node that would still have work to do is refused.
  bool is_empty(TensorIndex tensor) const { return tensor != kAbsent && network_.tensors[tensor].info.bytes() == 0; }
  Status fold(const Node& node);
  /// Takes the work of folding an operation on these tensors from the allowance, if that has enough left.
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

/// Describes a model to a builder. A model keeps its source, because building again is how it takes other shapes:
/// attributes and constants that were derived from shapes are then derived anew.
using ModelSource = std::function<Status(NetworkBuilder&)>;

/// A source that repeats the calls which made `network`, itself built without folding.
ModelSource source_of(Network network);

}  // namespace tandem
