#pragma once

// The geometry of a window that slides over spatial axes, shared by convolution and pooling.

#include <cstdint>

#include "tandem/ops.h"

namespace tandem {

/// One axis, with its padding resolved. Tap t of output o reads input o * stride - pad_before + t * dilation.
struct SlidingAxis {
  int32_t input = 1;
  int32_t output = 1;
  int32_t taps = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t pad_before = 0;
  int32_t pad_after = 0;

  /// The input cells from the first tap to the last.
  int32_t span() const { return (taps - 1) * dilation + 1; }
  int32_t position(int32_t out, int32_t tap) const { return out * stride - pad_before + tap * dilation; }
  bool is_inside(int32_t position) const { return position >= 0 && position < input; }
  /// Whether output o reads input o and nothing else.
  bool is_identity() const { return taps == 1 && stride == 1 && pad_before == 0 && pad_after == 0; }
};

struct SlidingWindow {
  SlidingAxis depth, height, width;
};

/// An operator's attributes and its input's extents, before they are checked.
struct WindowRequest {
  Extent input, taps, stride, dilation;
  Padding padding;
  /// Rounds the number of outputs up, but drops a last window that would start past the input.
  bool ceil = false;
};

/// Checks the request and works out each axis's padding and outputs. No position() of the result overflows.
Result<SlidingWindow> resolve(const WindowRequest& request);

}  // namespace tandem
