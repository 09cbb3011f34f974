#include "runtime/cpu/ops/convolution/im2col.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/integers.h"
#include "core/microkernels/gemm.h"

namespace tandem {
namespace {

// Copies go in whole chunks, and what overshoots is overwritten by the next or falls in the slack after a row.
constexpr size_t kCopyChunk = 16;

void copy_runs(const std::byte* from, size_t from_step, std::byte* to, size_t to_step, size_t bytes, size_t runs) {
  for (size_t at = 0; at < bytes; at += kCopyChunk) {
#pragma GCC unroll 4
    for (size_t run = 0; run < runs; ++run)
      std::memcpy(to + at + run * to_step, from + at + run * from_step, kCopyChunk);
  }
}

/// Gathering works along lines, so an image that is one pixel wide is taken as a single line. Pixels and taps keep
/// their order.
Convolution with_long_lines(Convolution conv) {
  if (conv.width.input == 1 && conv.width.output == 1 && conv.width.taps == 1 && conv.width.pad_before == 0) {
    conv.width = std::exchange(conv.height, std::exchange(conv.depth, {}));
  }
  return conv;
}

}  // namespace

std::vector<int32_t> make_indirection(const Convolution& conv, size_t element) {
  const auto pixel_bytes = static_cast<int32_t>(conv.input_channels * element);
  std::vector<int32_t> offsets;
  offsets.reserve(static_cast<size_t>(conv.height.output) * conv.width.output * conv.taps());
  for (int32_t out_y = 0; out_y < conv.height.output; ++out_y) {
    for (int32_t out_x = 0; out_x < conv.width.output; ++out_x) {
      for (int32_t tap_y = 0; tap_y < conv.height.taps; ++tap_y) {
        const int32_t y = conv.height.position(out_y, tap_y);
        for (int32_t tap_x = 0; tap_x < conv.width.taps; ++tap_x) {
          const int32_t x = conv.width.position(out_x, tap_x);
          const bool is_inside = conv.height.is_inside(y) && conv.width.is_inside(x);
          offsets.push_back(is_inside ? (y * conv.width.input + x) * pixel_bytes : kPaddingTap);
        }
      }
    }
  }
  return offsets;
}

Im2col::Im2col(const Convolution& conv, size_t element, uint8_t zero)
    : conv_(with_long_lines(conv)),
      pixel_bytes_(conv.input_channels * element),
      tap_bytes_(conv.group_inputs() * element),
      stride_(round_up(conv.taps() * tap_bytes_, kCopyChunk) + kCopyChunk),
      zero_(zero) {}

size_t Im2col::bytes(int64_t pixels) const {
  const auto outputs = static_cast<int32_t>(std::min<int64_t>(pixels, conv_.width.output));
  return pixels * stride_ + cells_under(outputs, taps_per_line(outputs)) * tap_bytes_ + kCopyChunk;
}

void Im2col::gather(const std::byte* input, int32_t conv_group, IndexRange pixels, std::byte* rows) const {
  const size_t line_bytes = conv_.width.input * pixel_bytes_;
  const size_t plane_bytes = conv_.height.input * line_bytes;
  std::byte* const padded = rows + pixels.size() * stride_;
  for (auto pixel = static_cast<int32_t>(pixels.begin); pixel < pixels.end;) {
    const int32_t line = pixel / conv_.width.output;
    const int32_t plane = line / conv_.height.output;
    const int32_t begin = pixel % conv_.width.output;
    const auto outputs = static_cast<int32_t>(std::min<int64_t>(conv_.width.output - begin, pixels.end - pixel));
    const int32_t taps = taps_per_line(outputs);
    const int32_t cells = cells_under(outputs, taps);
    const std::byte* const image =
        input + plane / conv_.depth.output * plane_bytes * conv_.depth.input + conv_group * tap_bytes_;
    std::byte* to = rows;
    for (int32_t tap_z = 0; tap_z < conv_.depth.taps; ++tap_z) {
      const int32_t z = conv_.depth.position(plane % conv_.depth.output, tap_z);
      for (int32_t tap_y = 0; tap_y < conv_.height.taps; ++tap_y) {
        const int32_t y = conv_.height.position(line % conv_.height.output, tap_y);
        for (int32_t tap_x = 0; tap_x < conv_.width.taps; tap_x += taps, to += taps * tap_bytes_) {
          if (conv_.depth.is_inside(z) && conv_.height.is_inside(y)) {
            pad_line(image + z * plane_bytes + y * line_bytes, conv_.width.position(begin, tap_x), cells, padded);
          } else {
            std::memset(padded, zero_, cells * tap_bytes_);
          }
          spread_line(padded, outputs, taps, to);
        }
      }
    }
    pixel += outputs;
    rows += outputs * stride_;
  }
}

void Im2col::pad_line(const std::byte* line, int32_t first, int32_t count, std::byte* padded) const {
  const int32_t begin = std::clamp(-first, 0, count);
  const int32_t end = std::clamp(conv_.width.input - first, begin, count);
  if (begin > 0) std::memset(padded, zero_, begin * tap_bytes_);
  const int32_t cells_per_run = conv_.groups == 1 ? end - begin : 1;
  for (int32_t cell = begin; cell < end; cell += cells_per_run) {
    std::memcpy(padded + cell * tap_bytes_, line + (first + cell) * pixel_bytes_, cells_per_run * tap_bytes_);
  }
  if (end < count) std::memset(padded + end * tap_bytes_, zero_, (count - end) * tap_bytes_);
}

void Im2col::spread_line(const std::byte* padded, int32_t outputs, int32_t taps, std::byte* to) const {
  const SlidingAxis& width = conv_.width;
  const int32_t taps_per_run = width.dilation == 1 ? taps : 1;
  for (int32_t tap = 0; tap < taps; tap += taps_per_run) {
    copy_runs(padded + tap * width.dilation * tap_bytes_, width.stride * tap_bytes_, to + tap * tap_bytes_, stride_,
              taps_per_run * tap_bytes_, outputs);
  }
}

}  // namespace tandem
