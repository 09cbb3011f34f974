#pragma once

// The NEON vector layer with the steps that 8-bit requantization needs: see core/microkernels/requantize.h.

#include "core/microkernels/requantize.h"
#include "neon/vectors.h"

namespace tandem::neon {
namespace {

/// The base of the vector layer of every 8-bit GEMM and depthwise kernel.
struct Int8Vectors : GenericRequantize<Vectors> {
  // A saturating shift by 17 + exponent leaves the result in the upper halves, and one shuffle collects two vectors of
  // those on any pipe. Narrowing takes two instructions on the only pipe that can shift.
  static constexpr int kExponentBias = 17;

  TANDEM_INLINE static I16 shift_all_but_one(I32 y0, I32 exponent0, I32 y1, I32 exponent1) {
    return vuzpq_s16(as<I16>(vqshlq_s32(y0, exponent0)), as<I16>(vqshlq_s32(y1, exponent1))).val[1];
  }
  TANDEM_INLINE static I16 add_offset(I16 value, I16 offset) { return vqaddq_s16(value, offset); }
  TANDEM_INLINE static U8 halve_to_bytes(I16 low, I16 high) {
    return vcombine_u8(vqrshrun_n_s16(low, 1), vqrshrun_n_s16(high, 1));
  }
  TANDEM_INLINE static I32 add_bytes(I32 sums, U8 bytes) {
    return as<I32>(vpadalq_u16(as<U32>(sums), vpaddlq_u8(bytes)));
  }
};

}  // namespace
}  // namespace tandem::neon
