#pragma once

// The contracts of the micro-kernels that read camera frames, which are a plane of luma and a half-size plane of
// interleaved chroma (NV12 or NV21). core/ops/colour.h defines their arithmetic.

#include "core/microkernels/kernel_info.h"
#include "core/ops/colour.h"
#include "core/ops/quantize.h"

namespace tandem {

/// One call of ConvertColour: two lines of luma, and the line of chroma that they share.
struct ColourArgs {
  const uint8_t* luma[2];
  const uint8_t* chroma;
  /// For each of the two lines: its packed pixels in [0], or its three planes.
  uint8_t* output[2][3];
  size_t width;
  ColourCoefficients coefficients;
};

struct ColourKernel : KernelInfo {
  PixelFormat format;
  void (*convert)(const ColourArgs& args);
};

/// The two neighbouring source positions that one output row or column interpolates between, as byte offsets into each
/// plane, and the weight of the second. A sample's offset is its row's plus its column's.
struct PlaneTap {
  ptrdiff_t luma[2], chroma[2];
  int32_t weight;
};

/// One call of PrepareFrame, which samples, converts and normalises one line of its output.
struct FrameArgs {
  const uint8_t* luma;
  const uint8_t* chroma;
  PlaneTap line;
  const PlaneTap* columns;
  size_t width;
  void* output;
  ColourCoefficients coefficients;
  // For each of R, G and B. They apply to an interpolated value that has kBlendBits fraction bits.
  float mean[3], gain[3];
  Requantization requantization[3];
};

struct FrameKernel : KernelInfo {
  DataType type;
  void (*prepare)(const FrameArgs& args);
};

}  // namespace tandem
