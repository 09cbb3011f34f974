#pragma once

// The geometry and arithmetic of Pool, in two or three dimensions and either layout. An output row is one line of one
// image of Pooling::batch.
//
// For integers, let n be the window's divisor, and s the sum of (x - input zero point) over its cells inside the input:
//
//   max                           the largest x, requantized
//   average, equal quantization   (s + n * zero point) / n, rounded to nearest with ties away from zero
//   average otherwise             output zero point + rescale(s, divided(Requantization::multiplier, n))
//
// The result is then clamped to the activation_range(). float16 is summed in float32, and a maximum ignores NaN.

#include <algorithm>

#include "core/operation.h"
#include "core/ops/sliding_window.h"

namespace tandem {

/// One window on one axis. It covers the input cells [begin, end), which are never empty. An average is divided by the
/// product of its three axes' divisors.
struct PoolSpan {
  int32_t begin, end, divisor;
};

/// Any Pool, described as NDHWC. A channels-first tensor becomes a batch of single-channel images.
struct Pooling {
  int32_t batch = 1;
  SlidingAxis depth, height, width;
  int32_t channels = 1;
  /// How many images of `batch` make one batch item of the tensor: its channels if those come first, and otherwise 1.
  /// Pool::indices count from the start of that item.
  int32_t planes = 1;
  bool exclude_padding = true;

  int64_t rows() const { return int64_t{batch} * depth.output * height.output; }
  /// The input elements in one image of `batch`.
  int32_t item_size() const { return depth.input * height.input * width.input * channels; }
  PoolSpan span(const SlidingAxis& axis, int32_t out) const {
    const int32_t start = axis.position(out, 0);
    const int32_t stop = std::min(start + axis.taps, axis.input + axis.pad_after);
    const int32_t begin = std::max(start, 0);
    const int32_t end = std::min(stop, axis.input);
    return {begin, end, exclude_padding ? end - begin : stop - start};
  }
};

Pooling pooling_of(const Operation& operation);

}  // namespace tandem
