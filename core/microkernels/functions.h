#pragma once

// The contracts of the kernels that serve many types each, by computing in lanes of 32 bits: float32 for floats, and
// int32 for integers and bool. Other types are widened and narrowed a block at a time, which keeps the code small.
// Only int64, and the sums behind a mean of int32, have lanes of 64 bits.

#include "core/microkernels/elementwise.h"
#include "core/ops/binary.h"
#include "core/ops/resize.h"

namespace tandem {

/// Arrays of lanes are read and written in blocks of up to this many, so they need as much room past their end.
inline constexpr int kLaneBlock = 32;

/// These touch exactly `count` elements of the type. Integers keep their low bits.
struct LaneConverter {
  size_t lane_bytes;
  void (*widen)(DataType type, const void* from, void* lanes, size_t count);
  void (*narrow)(DataType type, const void* lanes, void* to, size_t count);
};

enum class FunctionOp : uint8_t {
  binary_reals,  ///< Like the next, for the kinds after multiply.
  binary_quantized,
  binary_integers,
  binary_longs,
  whole_power,
  unary_reals,
  unary_integers,
  unary_longs,
  look_up,
  cast,  ///< int64 only where its low 32 bits are all that matter.
  cast_longs,
};

/// What a FunctionKernel's ElementwiseParams really are. Integers are clamped to the requantization's range, which
/// `bounds` repeats in 64 bits.
struct FunctionParameters : ElementwiseParams {
  ElementwiseTypes types{};
  PlainBounds bounds{};
  BinaryKind binary{};
  Overflow overflow{};
  QuantizedBinary quantized;
  int32_t exponent = 1;
  Unary unary;
  const uint8_t* table = nullptr;
};

/// A ElementwiseKernel with a block of kLaneBlock, whose types are parameters.
struct FunctionKernel : KernelInfo {
  FunctionOp op;
  decltype(ElementwiseKernel::apply) apply;
};

struct SelectArgs {
  const uint8_t* condition;
  const void *a, *b;
  void* output;
  size_t count, element;
  /// 0 or 1, for each of the three inputs.
  int32_t steps[3];
};

struct SelectKernel : KernelInfo {
  void (*select)(const SelectArgs& args);
};

/// Takes a matrix of lanes into running totals. Integers wrap.
struct ReduceArgs {
  const void* values;
  size_t rows, length;
  /// Whether there is a total for each row, and otherwise for each column.
  bool along;
  void* totals;
  /// For arg_max and arg_min: where each total was found, and the index of the matrix's first column or row.
  /// Indices are as wide as the lanes.
  void* indices;
  int32_t first_index;
  /// That values and indices fit 16 bits and no other matrix adds to these totals, which then need not be written.
  bool is_narrow_and_whole;
};

struct ReduceKernel : KernelInfo {
  /// Not mean, any or all, which are a sum and extremes.
  ReduceKind kind;
  bool is_real;
  void (*reduce)(const ReduceArgs& args);
  LaneConverter lanes;
};

struct NormalizeKernel : KernelInfo {
  void (*log_softmax)(const float* input, float* output, size_t rows, size_t length, float beta);
  void (*l2_normalize)(const float* input, float* output, size_t rows, size_t length);
  /// rescale(), in place.
  void (*rescale)(int32_t* lanes, size_t count, Multiplier multiplier);
  LaneConverter lanes;
};

/// Copies `count` runs of `bytes`, touching nothing else. Pitches and offsets are in bytes.
struct CopyArgs {
  const std::byte* from;
  ptrdiff_t from_pitch;
  std::byte* to;
  size_t to_pitch;
  size_t count, bytes;
  /// If not null, where each run starts, in place of from_pitch.
  const int32_t* offsets;
};

/// One element, repeated.
inline constexpr size_t kFillPatternBytes = 32;

struct CopyKernel : KernelInfo {
  void (*copy)(const CopyArgs& args);
  /// Fills each run from a pattern at `from`.
  void (*fill)(const CopyArgs& args);
  /// Through a LookupTable, for elements of 1 or 2 bytes.
  void (*look_up)(const uint8_t* table, size_t element, const void* from, void* to, size_t count);
};

/// The two steps of a bilinear Resize.
struct BilinearKernel : KernelInfo {
  DataType type;
  /// From an input line to a line of the output's width, both in lanes.
  void (*across)(const void* input, const ResizeTap* taps, size_t width, size_t channels, void* line);
  void (*down)(const void* upper, const void* lower, const ResizeTap& tap, void* output, size_t count);
  LaneConverter lanes;
};

struct FunctionTables {
  Table<FunctionKernel> functions;
  Table<SelectKernel> selects;
  Table<ReduceKernel> reductions;
  Table<NormalizeKernel> normalizers;
  Table<CopyKernel> copies;
  Table<BilinearKernel> bilinears;
};

}  // namespace tandem
