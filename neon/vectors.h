#pragma once

// The vector layer of core/microkernels/simd/vectors.h on NEON, for AArch64 and Armv7.

#include <arm_neon.h>

#include "core/microkernels/simd/vectors.h"

namespace tandem::neon {
namespace {

struct Vectors : GenericVectors<16, Vectors> {
  static constexpr const char* kName = "neon";
  static constexpr Feature kNeeds = Feature::neon;

  using GenericVectors::max;
  using GenericVectors::min;
  TANDEM_INLINE static F32 min(F32 a, F32 b) { return vminq_f32(a, b); }
  TANDEM_INLINE static F32 max(F32 a, F32 b) { return vmaxq_f32(a, b); }

  TANDEM_INLINE static F32 multiply_add(F32 sum, F32 a, F32 b) {
#ifdef __aarch64__
    return vfmaq_f32(sum, a, b);
#else
    return vmlaq_f32(sum, a, b);
#endif
  }

#ifdef __aarch64__
  TANDEM_INLINE static F32 min_number(F32 a, F32 b) { return vminnmq_f32(a, b); }
  TANDEM_INLINE static F32 max_number(F32 a, F32 b) { return vmaxnmq_f32(a, b); }
  TANDEM_INLINE static I32 round_to_int(F32 value) { return vcvtaq_s32_f32(value); }
  TANDEM_INLINE static F32 square_root(F32 value) { return vsqrtq_f32(value); }
  TANDEM_INLINE static Several<F32, 2> widen_halves(U16 halves) {
    return {vcvt_f32_f16(vreinterpret_f16_u16(vget_low_u16(halves))), vcvt_high_f32_f16(vreinterpretq_f16_u16(halves))};
  }
  TANDEM_INLINE static U16 narrow_to_halves(F32 low, F32 high) {
    return vreinterpretq_u16_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high));
  }
#endif

  TANDEM_INLINE static U8 saturating_add(U8 a, U8 b) { return vqaddq_u8(a, b); }
  TANDEM_INLINE static U8 saturating_subtract(U8 a, U8 b) { return vqsubq_u8(a, b); }
  TANDEM_INLINE static I16 saturating_add(I16 a, I16 b) { return vqaddq_s16(a, b); }
  TANDEM_INLINE static I16 saturating_subtract(I16 a, I16 b) { return vqsubq_s16(a, b); }
  TANDEM_INLINE static I32 saturating_add(I32 a, I32 b) { return vqaddq_s32(a, b); }
  TANDEM_INLINE static I32 saturating_subtract(I32 a, I32 b) { return vqsubq_s32(a, b); }

  TANDEM_INLINE static I32 shift_product_right(I32 x, I32 shift) { return vrshlq_s32(vsraq_n_s32(x, x, 31), -shift); }
  TANDEM_INLINE static I32 saturating_shift_left(I32 x, I32 shift) { return vqshlq_s32(x, shift); }
  TANDEM_INLINE static I32 high_product(I32 x, I32 mantissa) { return vqrdmulhq_s32(x, mantissa); }
  TANDEM_INLINE static I32 rounding_shift_right(I32 x, I32 shift) {
    // The instruction rounds ties upward, so negative values step down first, unless the shift is 0.
    const I32 leftward = -shift;
    return vrshlq_s32(vqaddq_s32(x, (x & leftward) >> 31), leftward);
  }

  TANDEM_INLINE static Several<I16, 2> widen(I8 value) {
    return {vmovl_s8(vget_low_s8(value)), vmovl_s8(vget_high_s8(value))};
  }
  TANDEM_INLINE static Several<I16, 2> widen(U8 value) {
    return {as<I16>(vmovl_u8(vget_low_u8(value))), as<I16>(vmovl_u8(vget_high_u8(value)))};
  }
  TANDEM_INLINE static Several<I32, 2> widen(I16 value) {
    return {vmovl_s16(vget_low_s16(value)), vmovl_s16(vget_high_s16(value))};
  }
  TANDEM_INLINE static I16 narrow_to_i16(I32 low, I32 high) { return vcombine_s16(vqmovn_s32(low), vqmovn_s32(high)); }
  TANDEM_INLINE static I8 narrow_to_i8(I16 low, I16 high) { return vcombine_s8(vqmovn_s16(low), vqmovn_s16(high)); }
  TANDEM_INLINE static U8 narrow_to_u8(I16 low, I16 high) { return vcombine_u8(vqmovun_s16(low), vqmovun_s16(high)); }
};

}  // namespace
}  // namespace tandem::neon
