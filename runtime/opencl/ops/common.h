#pragma once

// What the kernel families share: core's descriptions in the kernels' terms, and sizing teams.

#include <string_view>

#include "core/integers.h"
#include "core/ops/quantize.h"
#include "core/ops/sliding_window.h"
#include "core/ops/traversal.h"
#include "runtime/opencl/variant.h"

namespace tandem::opencl {

/// In a kernel's vectors, unless its options say otherwise.
inline constexpr int32_t kLanes = 4;

/// Fits every operation of type T.
template <class T>
Fit fit_any(const Request& request) {
  return request.op<T>() != nullptr ? Fit::preferred : Fit::none;
}

/// The type's name in a kernel.
std::string_view element_of(DataType type, const Traits& traits);
/// How many elements fill 16 bytes, the vector of the GPUs we know.
int32_t lanes_of(DataType type);
/// The WORK type in which it is summed, and QUANTIZED if that is an integer.
BuildOptions work_options(DataType type);
/// The same with T.
BuildOptions summing_options(DataType type, const Traits& traits);
/// T and LANES for moving pieces of this many bytes.
BuildOptions piece_options(size_t bytes, int32_t lanes);
/// Of the first input and output.
Types types_of(const Operation& operation);

/// How many work-items should share each of `tasks`, which take `steps` steps each: a power of two. A team that reads
/// `contiguous` memory is never so small that it would waste cache lines.
int32_t choose_split_k(const Traits& traits, int64_t tasks, int64_t steps, bool contiguous);

inline Factor factor_of(Multiplier multiplier) { return {multiplier.mantissa, multiplier.exponent}; }
inline Bounds bounds_of(const Activation& activation) { return {activation.min, activation.max}; }
inline Long long_of(int64_t value) { return {static_cast<int>(value), static_cast<int>(value >> 32)}; }
/// Unused for a float type.
LongBounds long_bounds_of(const Activation& activation, DataType type);
OutputStageParams stage_of(const Requantization& requantization);
Slide slide_of(const SlidingAxis& axis);
/// Over the traversal's axes, leaving out the `skipped` innermost, for input `first` and the next.
Walk walk_of(const Traversal& traversal, int skipped = 0, int first = 0);
ConversionParameters quantizing_to(const TensorInfo& output);
ConversionParameters dequantizing_from(const Quantization& quantization);
/// For a Binary operation.
Arithmetic arithmetic_of(const Operation& operation);

}  // namespace tandem::opencl
