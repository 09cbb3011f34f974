#pragma once

#include "core/kernels/depthwise.h"
#include "core/kernels/gemm.h"

namespace tandem::x86 {

extern const Table<GemmKernel> kAvx512Gemms, kAvx2Gemms;
extern const Table<DepthwiseKernel> kAvx512Depthwises, kAvx2Depthwises;

}  // namespace tandem::x86
