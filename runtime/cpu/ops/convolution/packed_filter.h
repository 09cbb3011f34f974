#pragma once

#include <optional>

#include "core/backend.h"
#include "core/errors.h"
#include "core/memory.h"
#include "runtime/cpu/ops/convolution/epilogue.h"
#include "runtime/cpu/ops/convolution/filter.h"
#include "runtime/cpu/thread_pool.h"

namespace tandem {

/// The packed stage of either route. A Packer is made from an operation and a Row, and has bytes(),
/// release_packing_data() and pack(values, destination). The planned Kernel is constructed as Kernel(group, row,
/// packer, weights, pool), where the weights are null if their values arrive with each run; it then packs them into its
/// scratch. The packer of constant weights dates from before any resizing, so only what it says of the filter holds.
template <class Info, class Packer, class Kernel>
class PackedFilter final : public PackedKernel {
 public:
  static Result<std::unique_ptr<PackedKernel>> pack(Chain group, const KernelInfo& chosen, ThreadPool& pool) {
    const Operation& operation = group.front();
    auto packed = std::make_unique<PackedFilter>(static_cast<const Info&>(chosen), pool);
    if (has_constant_filter(operation)) {
      Packer& packer = packed->packer_.emplace(operation, packed->info_);
      TANDEM_ASSIGN(packed->weights_, allocate_bytes(packer.bytes()));
      packer.pack({operation.constant(kFilterInput), operation.constant(kBiasInput)}, packed->weights_.get());
      packer.release_packing_data();
    }
    return packed;
  }

  PackedFilter(const Info& info, ThreadPool& pool) : info_(info), pool_(pool) {}

  Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
    if (group.size() > 1 && epilogue_of(group).length != std::ssize(group)) {
      return unsupported("the operations cannot be fused with these shapes");
    }
    auto kernel = std::make_unique<Kernel>(group, info_, packer_ ? *packer_ : Packer(group.front(), info_),
                                           weights_.get(), pool_);
    if (weights_) kernel->release_constant(kFilterInput);
    return kernel;
  }

 private:
  const Info& info_;
  std::optional<Packer> packer_;
  AlignedBytes weights_;
  ThreadPool& pool_;
};

}  // namespace tandem
