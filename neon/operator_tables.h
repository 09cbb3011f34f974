#pragma once

// The NEON and SVE micro-kernels other than convolution's.

#include "core/microkernels/functions.h"
#include "core/microkernels/operators.h"

namespace tandem::neon {

extern const FunctionTables kFunctions;
extern const OperatorTables kOperators;
/// Faster 8-bit addition and subtraction than those in kOperators.
extern const Table<ElementwiseKernel> kQuantizedSums;

// On AArch64 only.
extern const Table<ElementwiseKernel> kFp16Elementwise;
extern const Table<PoolKernel> kFp16Pools;
extern const Table<ElementwiseKernel> kSveElementwise;
extern const Table<ElementwiseKernel> kSve2Elementwise;

}  // namespace tandem::neon
