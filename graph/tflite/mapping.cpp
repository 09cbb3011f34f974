#include "graph/tflite/mapping.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/errors.h"

namespace tandem::tflite {

const void* Mapper::empty_table() {
  // A vtable of no fields, then a table that points back at it.
  alignas(4) static constexpr std::array<uint8_t, 8> kBytes{4, 0, 4, 0, 4, 0, 0, 0};
  return &kBytes[4];
}

TensorInfo Mapper::input(size_t index) const {
  if (index >= source_.inputs.size() || source_.inputs[index] == kAbsent) return {};
  return builder_.network().tensors[source_.inputs[index]].info;
}

Result<std::vector<int32_t>> Mapper::integers(size_t index) const {
  const TensorInfo info = input(index);
  if (info.type == DataType::none) return invalid("input ", index, " is missing");
  if (info.type != DataType::i32 && info.type != DataType::i64) {
    return invalid("input ", index, " must be int32 or int64, not ", info);
  }
  TANDEM_ASSIGN(const Operand operand, builder_.operand(source_.inputs[index]));
  if (!operand.values) return unsupported("input ", index, " must be constant, but it depends on the model's inputs");
  std::vector<int32_t> values(static_cast<size_t>(info.shape.elements()));
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t value = info.type == DataType::i32 ? static_cast<const int32_t*>(operand.values.get())[i]
                                                     : static_cast<const int64_t*>(operand.values.get())[i];
    if (!std::in_range<int32_t>(value)) return invalid("input ", index, " holds ", value, ", which is out of range");
    values[i] = static_cast<int32_t>(value);
  }
  return values;
}

Result<TensorIndex> Mapper::emit(const Op& op, size_t inputs) const {
  if (std::ssize(source_.outputs) != output_count(op)) {
    return invalid("has ", output_count(op), " outputs, not ", source_.outputs.size());
  }
  const std::span taken = std::span(source_.inputs).first(std::min(inputs, source_.inputs.size()));
  return builder_.add_node(source_.origin, op, taken, source_.outputs);
}

const Mapping* find_mapping(BuiltinOperator code, std::string_view custom_code) {
  for (const auto family : {convolution_mappings(), elementwise_mappings(), layout_mappings(), reduction_mappings()}) {
    for (const Mapping& mapping : family) {
      if (mapping.code == code && (code != BuiltinOperator::CUSTOM || mapping.custom_code == custom_code))
        return &mapping;
    }
  }
  return nullptr;
}

Result<Activation> activation_of(FusedActivation activation) {
  switch (activation) {
    case FusedActivation::NONE: return Activation();
    case FusedActivation::RELU: return kRelu;
    case FusedActivation::RELU_N1_TO_1: return Activation{-1, 1};
    case FusedActivation::RELU6: return kRelu6;
    case FusedActivation::TANH:
    case FusedActivation::SIGN_BIT:
      return unsupported("the fused activation ", EnumNameFusedActivation(activation), " is not supported");
  }
  return invalid("there is no fused activation ", static_cast<int>(activation));
}

Result<Padding> padding_of(PaddingMode mode) {
  if (mode != PaddingMode::SAME && mode != PaddingMode::VALID) {
    return invalid("there is no padding mode ", static_cast<int>(mode));
  }
  return Padding{.same = mode == PaddingMode::SAME};
}

Result<int32_t> resolve_axis(int32_t axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) return invalid("the input ", shape, " has no axis ", axis);
  return axis < 0 ? axis + shape.rank() : axis;
}

}  // namespace tandem::tflite
