#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.h"
#include "core/memory.h"

namespace tandem {

/// One operation, prepared on one backend, that runs on tensors in host memory.
class SingleKernel {
 public:
  /// Is asked before so many bytes of scratch are allocated.
  using Admission = std::function<Status(int64_t bytes)>;

  static Result<SingleKernel> create(Backend& backend, const Operation& operation, const Admission& admit = {});

  /// Empty where the operation needs no kernel.
  std::string_view name() const { return name_; }
  /// Takes a tensor for each input that is neither constant nor absent.
  Status run(std::span<const Tensor> inputs, std::span<const Tensor> outputs);

 private:
  /// The way by which one of the caller's tensors reaches the kernel, or leaves it.
  struct Passage {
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
  Status route(Passage& passage, const Tensor& tensor, bool must_stage);
  bool would_be_overwritten(const Tensor& input, std::span<const Tensor> outputs) const;
  Status enqueue();

  std::string_view name_;
  std::unique_ptr<PackedKernel> packed_;
  std::unique_ptr<PlannedKernel> planned_;
  std::unique_ptr<Buffer> scratch_;
  std::vector<Passage> inputs_;
  std::vector<Passage> outputs_;
  std::unique_ptr<Stream> stream_;
  /// The operation's inputs, then its outputs.
  std::vector<Binding> bindings_;
  /// The input of a view of a constant.
  std::shared_ptr<const void> viewed_;
  RowRange window_;
  bool works_in_place_ = false;
};

}  // namespace tandem
