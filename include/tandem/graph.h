#pragma once

// Building a network in code, node by node, instead of loading it from a .tflite file.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "tandem/list.h"
#include "tandem/ops.h"

namespace tandem {

/// A tensor of one Graph. `none` stands for an optional input that is left out.
enum class TensorId : int32_t { none = -1 };

/// Builds a network by hand, for Model::create(). Each call is validated at once. The first failure is kept, later
/// calls do nothing, and Model::create() reports it, so a caller need check only there.
class TANDEM_API Graph {
 public:
  Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  /// Adds the model's next input.
  TensorId input(std::string_view name, const TensorInfo& info);
  /// Takes a copy of the tensor's present values.
  TensorId constant(const Tensor& tensor);
  /// Adds a node and returns its first output. `outputs` gives the types and quantization of the leading outputs,
  /// which are otherwise inferred. Shapes are always inferred.
  TensorId add(const Op& op, List<TensorId> inputs, List<TensorInfo> outputs = {});
  /// Output `index` of the node that add() returned `first` for.
  TensorId nth_output(TensorId first, size_t index);
  /// Names a tensor in messages and, if it is an input or output, for a Runner.
  void set_name(TensorId tensor, std::string_view name);
  /// Makes the tensor the model's next output.
  void output(std::string_view name, TensorId tensor);

  /// The tensor's inferred description, whose type is `none` if the tensor is not of this graph.
  TensorInfo info(TensorId tensor) const;
  const Status& status() const { return status_; }

 private:
  friend struct Handles;
  Status status_;
  std::unique_ptr<class NetworkBuilder> state_;
};

}  // namespace tandem
