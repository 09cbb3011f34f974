#pragma once

// Running one operator without a graph, as one would call a kernel library. tandem/ops.h lists the operators.

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/backend_kind.h"
#include "tandem/context.h"
#include "tandem/list.h"
#include "tandem/ops.h"

namespace tandem {

/// One operator, configured once for a backend and run any number of times, by one thread at a time.
///
/// `outputs` gives the outputs' types and quantization, which are otherwise inferred. Shapes are always inferred.
class TANDEM_API Operator {
 public:
  /// Validates the request as every backend would, and describes its outputs.
  static Result<std::vector<TensorInfo>> infer(const Op& op, List<Operand> inputs, List<TensorInfo> outputs = {});
  /// Whether the request is valid and the backend has a kernel for it. Once the backend is open, a request that passes
  /// allocates nothing.
  static Status check(const Context& context, BackendKind backend, const Op& op, List<Operand> inputs,
                      List<TensorInfo> outputs = {});
  static Result<Operator> create(const Context& context, BackendKind backend, const Op& op, List<Operand> inputs,
                                 List<TensorInfo> outputs = {});

  Operator(Operator&& other) noexcept;
  Operator& operator=(Operator&& other) noexcept;
  ~Operator();

  std::span<const TensorInfo> outputs() const;
  /// The name of the micro-kernel or OpenCL kernel that was selected; empty if there is nothing to compute.
  std::string_view kernel() const;

  /// Computes `outputs` from one tensor for each input that is neither constant nor left out. Any tensor may be
  /// strided, and an output may share memory with an input. If a tensor is refused, no output is written.
  Status run(List<Tensor> inputs, List<Tensor> outputs);

 private:
  friend struct Handles;
  Operator();
  std::unique_ptr<struct OperatorState> state_;
};

}  // namespace tandem
