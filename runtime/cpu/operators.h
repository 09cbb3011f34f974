#pragma once

// The families of operators that the CPU backend runs. Each is defined in the file of its name, in this shape:
//
//   constexpr const Table<PoolKernel>* kPoolTables[] = {
//       TANDEM_ON_ARM(&neon::kPools) TANDEM_ON_X86(&x86::kAvx2Pools) &portable::kPools};
//   class PlannedPool final : public CpuKernel { ... };
//   Choice choose_pool(Chain chain, Selector& selector) {
//     return {selector.find(kPoolTables, ...), pack_nothing<PlannedPool, PoolKernel>};
//   }
//   const CpuOperator kPoolOperator{is_one_of<Pool>, choose_pool,
//                                   [](KernelList& kernels) { append_kernels(kPoolTables, kernels); }};

#include "runtime/cpu/selector.h"

namespace tandem {

extern const CpuOperator kDepthwiseOperator;
extern const CpuOperator kWinogradOperator;
extern const CpuOperator kGemmOperator;
extern const CpuOperator kElementwiseOperator;
extern const CpuOperator kPoolOperator;
extern const CpuOperator kSoftmaxOperator;
extern const CpuOperator kMinMaxOperator;
extern const CpuOperator kMovementOperator;
extern const CpuOperator kColourOperator;
extern const CpuOperator kFunctionOperator;
extern const CpuOperator kSelectOperator;
extern const CpuOperator kReduceOperator;
extern const CpuOperator kNormalizeOperator;
extern const CpuOperator kIndexingOperator;
extern const CpuOperator kBilinearOperator;
// In tasks/.
extern const CpuOperator kDetectionOperator;
extern const CpuOperator kSuppressionOperator;
extern const CpuOperator kTopKOperator;
extern const CpuOperator kScatterOperator;
extern const CpuOperator kFftOperator;
extern const CpuOperator kMagnitudeOperator;
extern const CpuOperator kLstmOperator;

inline constexpr const CpuOperator* kCpuOperators[] = {
    &kDetectionOperator,   &kSuppressionOperator, &kTopKOperator,      &kScatterOperator,  &kFftOperator,
    &kMagnitudeOperator,   &kLstmOperator,        &kDepthwiseOperator, &kWinogradOperator, &kGemmOperator,
    &kElementwiseOperator, &kPoolOperator,        &kSoftmaxOperator,   &kMinMaxOperator,   &kMovementOperator,
    &kColourOperator,      &kFunctionOperator,    &kSelectOperator,    &kReduceOperator,   &kNormalizeOperator,
    &kIndexingOperator,    &kBilinearOperator,
};

}  // namespace tandem
