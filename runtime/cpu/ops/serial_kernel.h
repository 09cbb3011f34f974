#pragma once

// Support for simple operators: those whose steps depend on each other or on the data, so that they run on one thread,
// and those that have a single portable kernel.

#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/selector.h"

namespace tandem {

/// A derived class does all its work in prepare(), on the calling thread.
class SerialKernel : public CpuKernel {
 protected:
  using CpuKernel::CpuKernel;

 private:
  void compute(const Task& /*task*/) const final {}
};

/// A CpuOperator whose only kernel is named by kKernel and packed by kPack.
template <const KernelInfo (&kKernel)[1], auto kPack>
constexpr CpuOperator with_one_kernel() {
  return {[](Chain /*chain*/, Selector& selector) {
            constexpr Table<KernelInfo> kTable = kKernel;
            return Choice{selector.find<KernelInfo>({&kTable}, any_kernel), kPack};
          },
          [](KernelList& kernels) { kernels.push_back(kKernel); }};
}

}  // namespace tandem
