#pragma once

// From TensorFlow Lite's operators to ours. Nothing here knows of a file: whoever has an operator's code, options and
// tensors, such as a delegate, can describe it as a SourceOperator.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/ir/builder.h"
#include "graph/tflite/schema.h"

namespace tandem::tflite {

/// The most values in a list of axes, extents or the like.
inline constexpr int64_t kLongestAttribute = 256;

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

  size_t input_count() const { return source_.inputs.size(); }
  /// kAbsent if the input is left out.
  TensorIndex tensor(size_t index) const { return index < input_count() ? source_.inputs[index] : kAbsent; }
  /// Has the type `none` for kAbsent.
  TensorInfo info(TensorIndex tensor) const;
  TensorInfo input(size_t index) const { return info(tensor(index)); }
  /// The values of an input that becomes an attribute, such as a shape or axes. It must be constant.
  Result<std::vector<int32_t>> integers(size_t index) const { return integers_of(tensor(index), index); }
  /// The same, for a tensor that is part of that input.
  Result<std::vector<int32_t>> integers_of(TensorIndex tensor, size_t index) const;
  /// The same, for an input of one value.
  Result<int32_t> integer(size_t index) const;
  /// There is at least one.
  std::span<const TensorInfo> outputs() const { return source_.outputs; }

  /// Adds the node that computes the operator's outputs from its inputs, or from the first `inputs` of them.
  Result<TensorIndex> emit(const Op& op, size_t inputs = SIZE_MAX) const;
  /// The same, from any tensors.
  Result<TensorIndex> emit(const Op& op, std::initializer_list<TensorIndex> inputs) const;

  // For an operator that takes several nodes. What `outputs` leaves open is inferred.

  Result<TensorIndex> add(const Op& op, std::span<const TensorIndex> inputs, std::span<const TensorInfo> outputs) const;
  Result<TensorIndex> add(const Op& op, TensorIndex input, const TensorInfo& output = {}) const;
  Result<TensorIndex> combine(const Op& op, std::initializer_list<TensorIndex> inputs) const;
  /// A constant of int32 or int64.
  Result<TensorIndex> add_integers(DataType type, const Shape& shape, std::span<const int32_t> values) const;
  /// A constant's stored values under another quantization, so that they can be moved apart from their scales.
  Result<TensorIndex> relabel(TensorIndex tensor, const Quantization& quantization) const;
  NetworkBuilder& builder() const { return builder_; }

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

/// Adds the operator's nodes, and returns its first output, which the others follow.
Result<TensorIndex> map_operator(const Mapping& mapping, const SourceOperator& source, NetworkBuilder& builder);

// The families, each in a file of its own.
std::span<const Mapping> convolution_mappings();
std::span<const Mapping> elementwise_mappings();
std::span<const Mapping> layout_mappings();
std::span<const Mapping> reduction_mappings();
std::span<const Mapping> shape_mappings();
std::span<const Mapping> slice_mappings();
std::span<const Mapping> task_mappings();

// What families share.
Result<Activation> activation_of(FusedActivation activation);
/// TensorFlow Lite's activations, even "none", also bound a float result to the finite range, and models rely on that:
/// log(exp(x) + 1) is finite for any x. This is the activation with those bounds, for an operator on such an input.
Result<Activation> saturating_activation_of(FusedActivation activation, const TensorInfo& input);
/// Old converters declared the int8 weights of a layer with float activations as uint8. This gives those bytes as int8,
/// and any other weights as they are.
Result<TensorIndex> signed_weights(const Mapper& mapper, TensorIndex weights, const TensorInfo& activations);
Result<Padding> padding_of(PaddingMode mode);
/// Counts a negative axis from the innermost.
Result<int32_t> resolve_axis(int32_t axis, const Shape& shape);
/// The shape with one more axis, at a place counted within the result.
Result<Shape> with_axis(const Shape& shape, int32_t axis, int32_t extent);
Shape without_axis(const Shape& shape, int32_t axis);
/// A product of extents, which a file could make overflow. One that does is too large for any tensor.
int32_t product(int64_t a, int64_t b);
/// The tensor with one scale, so that it can be rearranged.
Result<TensorIndex> with_one_scale(const Mapper& mapper, TensorIndex tensor);
/// Repeats the tensor to `shape`, as NumPy broadcasts.
Result<TensorIndex> broadcast(const Mapper& mapper, TensorIndex tensor, const Shape& shape,
                              const TensorInfo& output = {});
/// Reshapes, permutes and reshapes again, which is all that moving blocks between axes takes.
Result<TensorIndex> shuffle(const Mapper& mapper, TensorIndex tensor, const Shape& split, const PerAxis& order,
                            const Shape& merged, const TensorInfo& output = {});

}  // namespace tandem::tflite
