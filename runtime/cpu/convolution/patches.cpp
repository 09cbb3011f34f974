#include "runtime/cpu/convolution/patches.h"

#include <algorithm>
#include <cstring>

#include "core/integers.h"
#include "core/kernels/gemm.h"

namespace tandem {
namespace {

// Copies go in whole chunks, and what overshoots is overwritten by the next or falls in the slack after a row.
constexpr size_t kChunk = 16;

void copy_runs(const std::byte* from, size_t from_step, const std::byte* from_end, std::byte* to, size_t to_step,
               size_t bytes, int32_t runs) {
  const auto reach = static_cast<ptrdiff_t>(round_up(bytes, kChunk));
  for (; runs > 0 && from_end - (from + (runs - 1) * from_step) < reach; --runs) {
    std::memcpy(to + (runs - 1) * to_step, from + (runs - 1) * from_step, bytes);
  }
  for (ptrdiff_t at = 0; at < reach; at += kChunk) {
    for (int32_t run = 0; run < runs; ++run) std::memcpy(to + at + run * to_step, from + at + run * from_step, kChunk);
  }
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

PatchGatherer::PatchGatherer(const Convolution& conv, size_t element, uint8_t zero)
    : conv_(conv),
      pixel_bytes_(conv.input_channels * element),
      tap_bytes_(conv.group_inputs() * element),
      stride_(round_up(conv.taps() * tap_bytes_, kChunk) + kChunk),
      inner_begin_(ceil_div(conv.width.pad_before, conv.width.stride)),
      zero_(zero) {
  const int32_t last_start = conv.width.input + conv.width.pad_before - conv.width.span();
  inner_end_ = last_start < 0 ? 0 : last_start / conv.width.stride + 1;
}

void PatchGatherer::gather(const std::byte* input, int32_t group, Window pixels, std::byte* rows) const {
  const size_t line_bytes = conv_.width.input * pixel_bytes_;
  const size_t filter_row_bytes = conv_.width.taps * tap_bytes_;
  const size_t plane_bytes = conv_.height.input * line_bytes;
  const std::byte* const input_end = input + plane_bytes * conv_.depth.input * conv_.batch;
  for (auto pixel = static_cast<int32_t>(pixels.begin); pixel < pixels.end;) {
    const int32_t line = pixel / conv_.width.output;
    const int32_t plane = line / conv_.height.output;
    const int32_t begin = pixel % conv_.width.output;
    const auto end = static_cast<int32_t>(std::min<int64_t>(conv_.width.output, begin + pixels.end - pixel));
    const std::byte* const image =
        input + plane / conv_.depth.output * plane_bytes * conv_.depth.input + group * tap_bytes_;
    std::byte* to = rows;
    for (int32_t tap_z = 0; tap_z < conv_.depth.taps; ++tap_z) {
      const int32_t z = conv_.depth.position(plane % conv_.depth.output, tap_z);
      for (int32_t tap_y = 0; tap_y < conv_.height.taps; ++tap_y, to += filter_row_bytes) {
        const int32_t y = conv_.height.position(line % conv_.height.output, tap_y);
        if (conv_.depth.is_inside(z) && conv_.height.is_inside(y)) {
          gather_line(image + z * plane_bytes + y * line_bytes, input_end, begin, end, to);
        } else {
          for (int32_t x = 0; x < end - begin; ++x) std::memset(to + x * stride_, zero_, filter_row_bytes);
        }
      }
    }
    pixel += end - begin;
    rows += (end - begin) * stride_;
  }
}

void PatchGatherer::gather_line(const std::byte* line, const std::byte* input_end, int32_t begin, int32_t end,
                                std::byte* to) const {
  const SlidingAxis& width = conv_.width;
  const int32_t inner_begin = std::clamp(inner_begin_, begin, end);
  const int32_t inner_end = std::clamp(inner_end_, inner_begin, end);

  const int32_t taps_per_run = width.dilation == 1 && conv_.groups == 1 ? width.taps : 1;
  for (int32_t tap = 0; tap < width.taps && inner_begin < inner_end; tap += taps_per_run) {
    copy_runs(line + width.position(inner_begin, tap) * pixel_bytes_, width.stride * pixel_bytes_, input_end,
              to + (inner_begin - begin) * stride_ + tap * tap_bytes_, stride_, taps_per_run * tap_bytes_,
              inner_end - inner_begin);
  }

  const auto gather_border = [&](int32_t first, int32_t last) {
    for (int32_t out = first; out < last; ++out) {
      for (int32_t tap = 0; tap < width.taps; ++tap) {
        const int32_t x = width.position(out, tap);
        std::byte* const place = to + (out - begin) * stride_ + tap * tap_bytes_;
        if (width.is_inside(x)) {
          std::memcpy(place, line + x * pixel_bytes_, tap_bytes_);
        } else {
          std::memset(place, zero_, tap_bytes_);
        }
      }
    }
  };
  gather_border(begin, inner_begin);
  gather_border(inner_end, end);
}

}  // namespace tandem
