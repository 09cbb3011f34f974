#pragma once

// The geometry of Reshape, Permute, Slice, Pad and Concatenate, which move elements of any type. Only Concatenate
// rescales them to the output's quantization; the others copy stored values as they are. An output row is one line of
// an image, except for Permute, where it is one index of permutation_of()'s outermost axis.
//
// Pad fills its border with the output's zero point, unless it is given a value. That value is requantized if it
// needs_rescaling().

#include "core/lookup_table.h"
#include "core/operation.h"
#include "core/ops/quantize.h"
#include "core/ops/traversal.h"

namespace tandem {

/// Whether the permutation leaves every element where it is in memory, because it moves only axes of extent 1.
bool keeps_element_order(const Permute& op, const Shape& input);

/// The loops that visit the output in order, with the input's strides. Exactly one axis has a stride of 1, unless the
/// tensor has a single element.
Traversal permutation_of(const Operation& operation);

/// Output element i is input element first + traversal.offset(i).
struct Slicing {
  int32_t first = 0;
  Traversal traversal;
};
Slicing slicing_of(const Operation& operation);

/// The input index that a padded axis reads, or -1 for the constant. `index` is the output's index minus Pad::before,
/// so it is negative in the leading border.
int32_t pad_source(PadMode mode, int32_t index, int32_t extent);

inline bool needs_rescaling(const TensorInfo& from, const TensorInfo& to) {
  return is_quantized(from) && is_quantized(to) && !same_quantization(from, to);
}
/// Rescales a stored value of a Concatenate input that needs_rescaling(), by TensorFlow Lite's float32 formula.
int32_t concat_rescale(int32_t x, const TensorInfo& input, const TensorInfo& output);
/// concat_rescale() for every stored value. The table is empty if the input needs no rescaling.
LookupTable concat_rescale_table(const TensorInfo& input, const TensorInfo& output);

}  // namespace tandem
