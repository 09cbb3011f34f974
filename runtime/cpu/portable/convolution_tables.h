#pragma once

#include "core/kernels/depthwise.h"
#include "core/kernels/gemm.h"

namespace tandem::portable {

extern const Table<GemmKernel> kGemms;
extern const Table<DepthwiseKernel> kDepthwises;

}  // namespace tandem::portable
