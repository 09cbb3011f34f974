#pragma once

// From TensorFlow Lite's operators to ours. Nothing here knows of a file: whoever has an operator's code, options and
// tensors, such as a delegate, can describe it as a SourceOperator.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/builder.h"
#include "graph/tflite/schema_generated.h"

namespace tandem::tflite {

struct SourceOperator {
  /// Its place in the model.
  int32_t origin = 0;
  Options options_type = Options::NONE;
  /// A verified table of that type, or null.
  const void* options = nullptr;
  /// Not verified.
  std::span<const std::byte> custom_options;
  /// Tensors of the builder, or kAbsent.
  std::vector<TensorIndex> inputs;
  /// The declared types and quantization. Shapes are inferred.
  std::vector<TensorInfo> outputs;
};

/// What a mapping works with: one source operator, and the builder to add its nodes to.
class Mapper {
 public:
  Mapper(const SourceOperator& source, NetworkBuilder& builder) : source_(source), builder_(builder) {}

  /// Every field has its default if the operator has no options of this type.
  template <class Table>
  const Table& options() const {
    const bool present = source_.options != nullptr && source_.options_type == OptionsTraits<Table>::enum_value;
    return *static_cast<const Table*>(present ? source_.options : empty_table());
  }
  std::span<const std::byte> custom_options() const { return source_.custom_options; }

  /// Has the type `none` if the input is left out.
  TensorInfo input(size_t index) const;
  /// The values of an input that becomes an attribute, such as a shape or axes. It must be constant.
  Result<std::vector<int32_t>> integers(size_t index) const;

  /// Adds the node that computes the operator's outputs from its inputs, or from the first `inputs` of them.
  Result<TensorIndex> emit(const Op& op, size_t inputs = SIZE_MAX) const;

 private:
  static const void* empty_table();

  const SourceOperator& source_;
  NetworkBuilder& builder_;
};

/// Returns the operator's first output, which the others follow.
using MapFunction = Result<TensorIndex> (*)(const Mapper&);

struct Mapping {
  BuiltinOperator code;
  MapFunction map;
  /// For CUSTOM.
  std::string_view custom_code;
};

/// Null if the operator is not supported.
const Mapping* find_mapping(BuiltinOperator code, std::string_view custom_code);

// The families, each in a file of its own.
std::span<const Mapping> convolution_mappings();
std::span<const Mapping> elementwise_mappings();
std::span<const Mapping> layout_mappings();
std::span<const Mapping> reduction_mappings();

// What families share.
Result<Activation> activation_of(FusedActivation activation);
Result<Padding> padding_of(PaddingMode mode);
/// Counts a negative axis from the innermost.
Result<int32_t> resolve_axis(int32_t axis, const Shape& shape);

}  // namespace tandem::tflite
