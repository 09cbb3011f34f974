#pragma once

// Adds LiteRT's nodes to a NetworkBuilder, through the same mappings that the .tflite importer uses.

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "bindings/litert/litert.h"
#include "bindings/litert/node_options.h"
#include "graph/tflite/mapping.h"

namespace tandem::delegate {

/// A copy of one of the interpreter's nodes, which can be read only during Delegate::prepare.
struct SourceNode {
  int32_t index = 0;
  tflite::BuiltinOperator code = tflite::BuiltinOperator::CUSTOM;
  /// Null if the operator, its version or its options are not supported.
  const tflite::Mapping* mapping = nullptr;
  NodeOptions options;
  /// Points into the model.
  std::span<const std::byte> custom_options;
  std::vector<int32_t> inputs, outputs;
};

/// The tensors that earlier partitions write, by the interpreter's tensor index. This is how weights and
/// shapes that one partition computes stay constants in the next.
using Handed = std::map<int32_t, NetworkTensor>;

/// Describes some nodes to a builder. A tensor that they read and do not write becomes a constant, a state or an input.
class Translator {
 public:
  /// Constants point into the model, and hold `owner` as the owner of that memory.
  Translator(const litert::Context& context, std::shared_ptr<const void> owner, const Handed& handed,
             NetworkBuilder& builder)
      : context_(context), owner_(std::move(owner)), handed_(handed), builder_(builder) {}

  /// If this fails, later nodes can still be added. They see the failed node's outputs as inputs of the network.
  Status add(const SourceNode& node);

  /// The builder's index for one of the interpreter's tensors, which an added node must write.
  TensorIndex find(int32_t tensor) const { return known_.at(tensor); }
  /// The interpreter's indices of the network's inputs and of its states.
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
