#pragma once

// The two ways in which a GEMM kernel reads the windows of a convolution that is not pointwise: an indirection table,
// and im2col.

#include <vector>

#include "core/ops/convolution.h"
#include "runtime/cpu/index_range.h"

namespace tandem {

/// GemmArgs::offsets for every output pixel of one 2-D image. `element` is the size of an input element.
std::vector<int32_t> make_indirection(const Convolution& conv, size_t element);

/// Copies each output pixel's window into one contiguous row. It is used when taps are too thin to be worth an offset
/// each, such as a photo's three channels, and for inputs that must be converted anyway.
class Im2col {
 public:
  /// `element` is the size of an input element, and `zero` the byte to fill padding with.
  Im2col(const Convolution& conv, size_t element, uint8_t zero);

  /// The bytes between the rows that gather() writes.
  size_t stride() const { return stride_; }
  /// The memory that gather() needs for so many pixels: their rows, and then room for one padded input line.
  size_t bytes(int64_t pixels) const;
  /// Writes a row for each of the output's `pixels`, with the channels of one group of a grouped convolution.
  void gather(const std::byte* input, int32_t conv_group, IndexRange pixels, std::byte* rows) const;

 private:
  /// The input cells that so many neighbouring taps cross, in `outputs` neighbouring windows.
  int32_t cells_under(int32_t outputs, int32_t taps) const {
    return (outputs - 1) * conv_.width.stride + (taps - 1) * conv_.width.dilation + 1;
  }
  /// How many of a filter row's taps read one padded line: all, unless they are so far apart that cells between them
  /// would be copied for none.
  int32_t taps_per_line(int32_t outputs) const {
    return conv_.width.dilation > cells_under(outputs, 1) ? 1 : conv_.width.taps;
  }
  /// Copies one group's channels of cells [first, first + count) of an input line, with zeros for those outside it.
  void pad_line(const std::byte* line, int32_t first, int32_t count, std::byte* padded) const;
  /// Writes so many taps for each of `outputs` windows along a padded line.
  void spread_line(const std::byte* padded, int32_t outputs, int32_t taps, std::byte* to) const;

  Convolution conv_;
  size_t pixel_bytes_, tap_bytes_, stride_;
  uint8_t zero_;
};

}  // namespace tandem
