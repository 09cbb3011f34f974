#pragma once

// ConvertColour and PrepareFrame. A row is two lines of ConvertColour's outputs, and one line of PrepareFrame's.
// The pixel at (x, y) takes its chroma from (x / 2, y / 2). YUV444 only repeats that chroma, whatever the matrix.

#include <array>

#include "core/ops/schema.h"
#include "core/quantization.h"

namespace tandem {

inline OpSchema schema_of(const ConvertColour& op) {
  return {.name = "CONVERT_COLOUR", .inputs = 2, .outputs = op.to == PixelFormat::yuv444 ? 3 : 1};
}
inline OpSchema schema_of(const PrepareFrame& /*op*/) { return {"PREPARE_FRAME", 2}; }

Status infer(const ConvertColour& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
/// The output defaults to float32. An 8-bit one that is not quantized has a scale of 1 and a zero point of 0.
Status infer(const PrepareFrame& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

inline int64_t rows_of(const ConvertColour& /*op*/, const Operation& operation) { return operation.input(1).shape[0]; }

inline constexpr int kColourBits = 13;

/// With y = luma * (Y - black) + 2^(kColourBits - 1), u = U - 128 and v = V - 128, these are shifted right by
/// kColourBits and clamped to [0, 255]:
///
///   R = y + red_v * v      G = y + green_u * u + green_v * v      B = y + blue_u * u
///
/// Every member fits int16.
struct ColourCoefficients {
  int32_t black, luma, red_v, green_u, green_v, blue_u;
  /// Which byte of a chroma pair is U.
  int32_t u_index;
};

ColourCoefficients coefficients_of(const FrameFormat& format);

inline constexpr int kWeightBits = 11;
inline constexpr int kBlendBits = 14;

/// Two neighbours on one of the frame's axes. `second` weighs `weight`, and `first` the rest of 2^kWeightBits.
struct FrameTap {
  int32_t first, second, weight;
};

/// Where the pixel centres along one of the output's axes lie on one of the frame's.
struct FrameAxis {
  /// In units of 2^-32 pixels. The step is negative on an axis that the turn reverses.
  int64_t start, step;
  /// The crop's first and last pixels.
  int32_t low, high;

  /// With p = clamp((start + index * step) >> (32 - kWeightBits), low << kWeightBits, high << kWeightBits), it is
  /// {p >> kWeightBits, min(first + 1, high), p mod 2^kWeightBits}.
  FrameTap tap(int32_t index) const;
};

/// An output pixel converts its four taps to 8-bit RGB, and sums each channel times the product of the two weights.
/// v is that sum with kBlendBits fraction bits: (sum + 2^7) >> 8. Then, for channel c:
///
///   float32  (v / 2^kBlendBits - op.mean[c]) / op.deviation[c]
///   8 bits   the zero point + rescale(v - mean[c], gain[c]), clamped to the type
struct FrameSampling {
  /// On the frame's horizontal and vertical axes.
  FrameAxis x, y;
  /// After an odd number of turns, `x` is indexed by the output's line and `y` by its column.
  bool transposed;
  std::array<int32_t, 3> mean;
  std::array<Multiplier, 3> gain;
};

FrameSampling sampling_of(const Operation& operation);

}  // namespace tandem
