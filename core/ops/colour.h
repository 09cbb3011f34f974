#pragma once

// The fixed-point arithmetic of ConvertColour and PrepareFrame, which every backend must match.
//
// The pixel at (x, y) takes its chroma from (x / 2, y / 2), with no interpolation. Conversion to YUV444 only repeats
// that chroma, and does not use the colour matrix. One output row of ConvertColour is two lines, which share a line of
// chroma. One of PrepareFrame is a single line.

#include <array>

#include "core/operation.h"
#include "core/quantization.h"

namespace tandem {

/// The fraction bits of ColourCoefficients.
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

/// The fraction bits of a bilinear weight, and of an interpolated channel.
inline constexpr int kWeightBits = 11;
inline constexpr int kBlendBits = 14;

/// The two neighbouring pixels that are interpolated on one axis of the frame. `second` has the weight `weight`, and
/// `first` has 2^kWeightBits - `weight`.
struct FrameTap {
  int32_t first, second, weight;
};

/// Maps the pixel centres along one axis of the output to positions on one axis of the frame.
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
