#pragma once

// The contracts of the kernels that read camera frames. core/ops/colour.h gives their arithmetic.

#include "core/microkernels/kernel_info.h"
#include "core/ops/colour.h"
#include "core/ops/quantize.h"

namespace tandem {

/// Two lines of pixels, and the line of chroma that they share.
struct ColourArgs {
  const uint8_t* luma[2];
  const uint8_t* chroma;
  /// For each line, its pixels or its three planes.
  uint8_t* output[2][3];
  size_t width;
  ColourCoefficients coefficients;
};

struct ColourKernel : KernelInfo {
  PixelFormat format;
  void (*convert)(const ColourArgs& args);
};

/// A FrameTap in bytes from the start of each plane. A pixel's place is the sum of one from each of the output's axes.
struct PlaneTap {
  ptrdiff_t luma[2], chroma[2];
  int32_t weight;
};

/// One line of PrepareFrame's output.
struct FrameArgs {
  const uint8_t* luma;
  const uint8_t* chroma;
  PlaneTap line;
  const PlaneTap* columns;
  size_t width;
  void* output;
  ColourCoefficients coefficients;
  // For each channel, of a value with kBlendBits fraction bits.
  float mean[3], gain[3];
  Requantization requantization[3];
};

struct FrameKernel : KernelInfo {
  DataType type;
  void (*prepare)(const FrameArgs& args);
};

}  // namespace tandem
