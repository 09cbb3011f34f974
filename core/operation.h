#pragma once

// An operator together with its tensors' descriptions, and the one validation that all backends rely on.

#include <cstdint>
#include <span>
#include <string_view>

#include "tandem/ops.h"
#include "tandem/status.h"
#include "tandem/tensor.h"

namespace tandem {

/// A view of an operator that infer_outputs() accepted. Backends take its validity for granted.
struct Operation {
  const Op* op = nullptr;
  std::span<const Operand> inputs;
  std::span<const TensorInfo> outputs;
  /// In a Chain, after the first: the input that is the previous operation's output.
  int chained_input = -1;

  const TensorInfo& input(size_t index = 0) const { return inputs[index].info; }
  const TensorInfo& output(size_t index = 0) const { return outputs[index]; }
  bool has_input(size_t index) const { return index < inputs.size() && input(index).type != DataType::none; }
  bool is_constant(size_t index) const { return index < inputs.size() && inputs[index].values != nullptr; }
  /// Null unless the input is a constant.
  template <class T = void>
  const T* constant(size_t index) const {
    return is_constant(index) ? static_cast<const T*>(inputs[index].values.get()) : nullptr;
  }
};

/// Operations in which each one's only output is read by the next and by nothing else, so that a backend may fuse them.
using Chain = std::span<const Operation>;

/// The operator's name in messages and reports, such as "CONV_2D" or "ADD".
std::string_view name_of(const Op& op);

int output_count(const Op& op);

/// Validates the operator on these inputs and completes `outputs`, of output_count(op) entries. An output's type and
/// quantization are checked if given, and inferred if not; its shape is overwritten. Allocates only to report failure.
Status infer_outputs(const Op& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Whether the output is the first input's bytes, so that a graph needs no kernel for it.
bool is_view(const Op& op);

/// Into how many rows a RowRange divides the operation's outputs. A row is the same contiguous share of each output on
/// every backend, such as one line of one image of a convolution's; an operation that cannot be divided has one.
int64_t output_rows(const Operation& operation);

}  // namespace tandem
