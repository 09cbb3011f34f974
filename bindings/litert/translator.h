#pragma once

// From the interpreter's nodes to ours, by the importer's mappings.

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "bindings/litert/litert.h"
#include "bindings/litert/node_options.h"
#include "graph/tflite/mapping.h"

namespace tandem::delegate {

/// A copy of a node, since the interpreter shows its own only while it delegates.
struct SourceNode {
  int32_t index = 0;
  tflite::BuiltinOperator code = tflite::BuiltinOperator::CUSTOM;
  /// Null if we do not run it.
  const tflite::Mapping* mapping = nullptr;
  NodeOptions options;
  /// In the model.
  std::span<const std::byte> custom_options;
  std::vector<int32_t> inputs, outputs;
};

/// What earlier partitions know of the tensors that they write, by the interpreter's numbers. This is how weights and
/// shapes that one partition computes stay constants in the next.
using Handed = std::map<int32_t, NetworkTensor>;

/// Describes some nodes to a builder. A tensor that they read and do not write becomes a constant, a state or an input.
class Translator {
 public:
  /// `owner` stands for the model, which holds the constants.
  Translator(const litert::Context& context, std::shared_ptr<const void> owner, const Handed& handed,
             NetworkBuilder& builder)
      : context_(context), owner_(std::move(owner)), handed_(handed), builder_(builder) {}

  /// After a failure, what the node writes is left to others.
  Status add(const SourceNode& node);

  /// For a tensor that an added node writes.
  TensorIndex find(int32_t tensor) const { return known_.at(tensor); }
  /// The interpreter's numbers of the network's inputs and of its states.
  const std::vector<int32_t>& inputs() const { return inputs_; }
  const std::vector<int32_t>& states() const { return states_; }

 private:
  Status map(const SourceNode& node);
  Result<TensorIndex> read(int32_t index);
  std::string_view name_of(int32_t index) const;

  const litert::Context& context_;
  std::shared_ptr<const void> owner_;
  const Handed& handed_;
  NetworkBuilder& builder_;
  std::map<int32_t, TensorIndex> known_;
  std::vector<int32_t> inputs_, states_;
};

}  // namespace tandem::delegate
