#pragma once

#include "core/backend.h"
#include "core/errors.h"
#include "core/memory.h"
#include "runtime/cpu/convolution/filter.h"
#include "runtime/cpu/convolution/followers.h"
#include "runtime/cpu/thread_pool.h"

namespace tandem {

/// The packed stage of either route. A Packer is made from an operation and a Row, and has bytes() and
/// pack(values, destination). The planned Kernel is constructed as Kernel(group, row, weights, pool), where the weights
/// are null if their values arrive with each run; it then packs them into its scratch.
template <class Row, class Packer, class Kernel>
class PackedFilter final : public PackedKernel {
 public:
  static Result<std::unique_ptr<PackedKernel>> pack(Chain group, const KernelRow& chosen, ThreadPool& pool) {
    const Operation& operation = group.front();
    const auto& row = static_cast<const Row&>(chosen);
    AlignedBytes weights;
    if (has_constant_filter(operation)) {
      const Packer packer(operation, row);
      TANDEM_ASSIGN(weights, allocate_bytes(packer.bytes()));
      packer.pack({operation.constant(kFilterInput), operation.constant(kBiasInput)}, weights.get());
    }
    return std::make_unique<PackedFilter>(row, std::move(weights), pool);
  }

  PackedFilter(const Row& row, AlignedBytes weights, ThreadPool& pool)
      : row_(row), weights_(std::move(weights)), pool_(pool) {}

  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    if (group.size() > 1 && followers_of(group).length != std::ssize(group)) {
      return unsupported("the operations cannot be fused with these shapes");
    }
    auto kernel = std::make_unique<Kernel>(group, row_, weights_.get(), pool_);
    if (weights_) kernel->release_constant(kFilterInput);
    return kernel;
  }

 private:
  const Row& row_;
  AlignedBytes weights_;
  ThreadPool& pool_;
};

}  // namespace tandem
