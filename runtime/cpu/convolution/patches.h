#pragma once

// Finding the input under each output pixel's window, for the matrix kernels.

#include <vector>

#include "core/backend.h"
#include "core/ops/convolution.h"

namespace tandem {

/// GemmArgs::offsets for every output pixel of one 2-D image.
std::vector<int32_t> make_indirection(const Convolution& conv, size_t element);

/// Copies windows into contiguous rows, for taps too thin to be worth a pointer each, such as a photo's three channels,
/// and for inputs that must be converted anyway.
class PatchGatherer {
 public:
  /// `zero` is the byte that a real zero is made of.
  PatchGatherer(const Convolution& conv, size_t element, uint8_t zero);

  /// Between the rows that gather() writes.
  size_t stride() const { return stride_; }
  void gather(const std::byte* input, int32_t group, Window pixels, std::byte* rows) const;

 private:
  /// The windows of outputs [begin, end) along one input line, for one row of the filter.
  void gather_line(const std::byte* line, const std::byte* input_end, int32_t begin, int32_t end, std::byte* to) const;

  Convolution conv_;
  size_t pixel_bytes_, tap_bytes_, stride_;
  /// The outputs along a line whose windows have no padding.
  int32_t inner_begin_, inner_end_;
  uint8_t zero_;
};

}  // namespace tandem
