#pragma once

// Questions about tensor descriptions.

#include <cstdint>

#include "tandem/status.h"
#include "tandem/tensor.h"

namespace tandem {

/// Inclusive.
struct IntRange {
  int32_t min;
  int32_t max;
};

/// The values of an integer type, cut to int32's.
IntRange range_of(DataType type);

inline bool is_float(DataType type) { return type == DataType::f32 || type == DataType::f16; }
inline bool is_integer(DataType type) { return type >= DataType::u8 && type <= DataType::i64; }
inline bool is_8bit(DataType type) { return type == DataType::u8 || type == DataType::i8; }
inline bool is_quantized(const TensorInfo& info) { return static_cast<bool>(info.quantization); }

/// Checks what holds for any tensor: its rank, extents, size, scales and zero point.
Status validate(const TensorInfo& info);

}  // namespace tandem
