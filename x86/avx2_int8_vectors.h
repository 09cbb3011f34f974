#pragma once

// The AVX2 vector layer with the steps that 8-bit requantization needs: see core/microkernels/requantize.h.

#include "core/microkernels/requantize.h"
#include "x86/avx2_vectors.h"

namespace tandem::x86 {
namespace {

/// Its packing instructions work within each 128-bit half, so results need in_lane_order().
struct Avx2Int8Vectors : GenericRequantize<Avx2Vectors> {
  TANDEM_INLINE static I16 shift_all_but_one(I32 y0, I32 exponent0, I32 y1, I32 exponent1) {
    return as<I16>(_mm256_packs_epi32(raw(y0 >> ~exponent0), raw(y1 >> ~exponent1)));
  }
  TANDEM_INLINE static I16 add_offset(I16 value, I16 offset) {
    return as<I16>(_mm256_adds_epi16(raw(value), raw(offset)));
  }
  TANDEM_INLINE static U8 halve_to_bytes(I16 low, I16 high) {
    const __m256i half = _mm256_set1_epi16(1 << 14);
    return as<U8>(_mm256_packus_epi16(_mm256_mulhrs_epi16(raw(low), half), _mm256_mulhrs_epi16(raw(high), half)));
  }
  TANDEM_INLINE static U8 in_lane_order(U8 bytes) {
    return as<U8>(_mm256_permutevar8x32_epi32(raw(bytes), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
  TANDEM_INLINE static I32 add_bytes(I32 sums, U8 bytes) {
    return sums + as<I32>(_mm256_sad_epu8(raw(bytes), __m256i{}));
  }

  /// Each 32-bit lane of the result holds one byte from each of four rows, in DepthwiseLayout::interleaved order.
  TANDEM_INLINE static Several<U8, 4> transpose(U8 a, U8 b, U8 c, U8 d) {
    const __m256i ab_low = _mm256_unpacklo_epi8(raw(a), raw(b));
    const __m256i ab_high = _mm256_unpackhi_epi8(raw(a), raw(b));
    const __m256i cd_low = _mm256_unpacklo_epi8(raw(c), raw(d));
    const __m256i cd_high = _mm256_unpackhi_epi8(raw(c), raw(d));
    return {as<U8>(_mm256_unpacklo_epi16(ab_low, cd_low)), as<U8>(_mm256_unpackhi_epi16(ab_low, cd_low)),
            as<U8>(_mm256_unpacklo_epi16(ab_high, cd_high)), as<U8>(_mm256_unpackhi_epi16(ab_high, cd_high))};
  }
};

}  // namespace
}  // namespace tandem::x86
