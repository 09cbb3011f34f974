#pragma once

#include "core/kernels/depthwise.h"
#include "core/kernels/winograd.h"

namespace tandem::portable {

extern const Table<GemmKernel> kGemms;
extern const Table<WinogradKernel> kWinograds;
extern const Table<DepthwiseKernel> kDepthwises;

}  // namespace tandem::portable
