#pragma once

#include "core/kernels/depthwise.h"
#include "core/kernels/gemm.h"

namespace tandem::neon {

extern const Table<GemmKernel> kI8mmGemms, kDotGemms, kGemms;
extern const Table<DepthwiseKernel> kDotDepthwises, kDepthwises;

}  // namespace tandem::neon
