#pragma once

// What each operator provides, as overloads that operation.cpp finds by its attributes' type:
//
//   OpSchema schema_of(const T&);                 its name and how many tensors it takes
//   Status infer(const T&, inputs, outputs);          its validation, once the inputs are counted and validate()d
//   int64_t rows_of(const T&, const Operation&);      optional: output_rows(), if not line_count() of the output

#include <initializer_list>

#include "core/operation.h"

namespace tandem {

struct OpSchema {
  std::string_view name;
  int inputs = 1;
  /// After the required ones. Each may be missing from the end, or have DataType::none.
  int optional_inputs = 0;
  int outputs = 1;
  bool view = false;
};

/// The lines of an image [...,H,W,C], and below rank 4 the innermost vectors.
int64_t line_count(const Shape& shape);

/// The entry of `names` for an enumerator, which may be out of range.
template <class Enum>
std::string_view pick_name(Enum value, std::initializer_list<std::string_view> names) {
  return static_cast<size_t>(value) < names.size() ? names.begin()[static_cast<size_t>(value)] : "UNKNOWN";
}

Status check_enumerator(const char* what, int value, int last);
template <class Enum>
Status check_enum(const char* what, Enum value, Enum last) {
  return check_enumerator(what, static_cast<int>(value), static_cast<int>(last));
}

Status check_activation(const Activation& activation);
/// That the tensor has one of these types, and at most one scale.
Status check_type(const char* what, const TensorInfo& info, std::initializer_list<DataType> types);
/// That the tensor is not complex, which only moves.
Status check_real(const char* what, const TensorInfo& info);
/// Gives an output this type, unless it has another, which is an error.
Status require_type(TensorInfo& output, DataType type);
/// For bytes whose meaning the operator itself defines.
Status check_plain(const char* what, const TensorInfo& info);
/// Gives an output the input's type, and its quantization unless it has one. Both or neither must be quantized.
Status inherit(TensorInfo& output, const TensorInfo& input);
/// Gives an output the input's type, and its quantization unless it has one, which then only relabels the elements.
Status keep_elements(const TensorInfo& input, TensorInfo& output);
/// That a quantized int16 tensor has a zero point of 0, on which the width of sums and products relies.
Status check_symmetric(const TensorInfo& info);

}  // namespace tandem
