#pragma once

// Running one operation outside a graph. This serves the public Operator, and the folding of constants.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.h"
#include "core/memory.h"

namespace tandem {

/// One operation, prepared on one backend, that runs on tensors in host memory. It copies strided or overlapping
/// tensors where the kernel needs that, and does a GPU's uploads and downloads.
class SingleKernel {
 public:
  /// Is called with the size of the scratch memory before that is allocated, and may refuse it.
  using Admission = std::function<Status(int64_t bytes)>;

  static Result<SingleKernel> create(Backend& backend, const Operation& operation, const Admission& admit = {});

  /// Empty where the operation needs no kernel.
  std::string_view name() const { return name_; }
  /// Takes a tensor for each input that is neither constant nor absent.
  Status run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

 private:
  /// One input or output, and the memory through which the caller's tensor reaches the kernel.
  struct Port {
    TensorInfo info;
    size_t binding = 0;
    /// On a backend with memory of its own.
    std::unique_ptr<Buffer> device;
    /// A dense copy, allocated when a tensor first needs one.
    AlignedBytes staging;
    /// In this run: where the host holds the values, and whether that is the copy.
    Binding host;
    bool staged = false;
  };

  SingleKernel() = default;
  Status prepare(Backend& backend, const Operation& operation, const Admission& admit);
  Status check(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  Status bind(Port& port, const Tensor& tensor, bool must_stage);
  bool would_be_overwritten(const Tensor& input, std::span<const Tensor> outputs) const;
  Status enqueue();

  std::string_view name_;
  std::unique_ptr<PackedKernel> packed_;
  std::unique_ptr<PlannedKernel> planned_;
  std::unique_ptr<Buffer> scratch_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::unique_ptr<Stream> stream_;
  /// The operation's inputs, then its outputs.
  std::vector<Binding> bindings_;
  /// The input of a view of a constant.
  std::shared_ptr<const void> viewed_;
  RowRange rows_;
  bool works_in_place_ = false;
};

}  // namespace tandem
