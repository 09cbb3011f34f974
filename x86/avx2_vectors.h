#pragma once

// The vector layer of core/microkernels/simd/vectors.h on AVX2, with FMA and F16C.

#include <immintrin.h>

#include "core/microkernels/simd/vectors.h"

namespace tandem::x86 {
namespace {

struct Avx2Vectors : GenericVectors<32, Avx2Vectors> {
  static constexpr const char* kName = "avx2";
  static constexpr Feature kNeeds = Feature::avx2;

  template <class Vector>
  TANDEM_INLINE static __m256i raw(Vector value) {
    return as<__m256i>(value);
  }

  using GenericVectors::max;
  using GenericVectors::min;
  TANDEM_INLINE static F32 min(F32 a, F32 b) { return _mm256_min_ps(b, a); }
  TANDEM_INLINE static F32 max(F32 a, F32 b) { return _mm256_max_ps(b, a); }
  TANDEM_INLINE static F32 multiply_add(F32 sum, F32 a, F32 b) { return _mm256_fmadd_ps(a, b, sum); }
  TANDEM_INLINE static F32 square_root(F32 value) { return _mm256_sqrt_ps(value); }

  using GenericVectors::saturating_add;
  using GenericVectors::saturating_subtract;
  TANDEM_INLINE static U8 saturating_add(U8 a, U8 b) { return as<U8>(_mm256_adds_epu8(raw(a), raw(b))); }
  TANDEM_INLINE static U8 saturating_subtract(U8 a, U8 b) { return as<U8>(_mm256_subs_epu8(raw(a), raw(b))); }
  TANDEM_INLINE static I16 saturating_add(I16 a, I16 b) { return as<I16>(_mm256_adds_epi16(raw(a), raw(b))); }
  TANDEM_INLINE static I16 saturating_subtract(I16 a, I16 b) { return as<I16>(_mm256_subs_epi16(raw(a), raw(b))); }

  TANDEM_INLINE static I32 high_product(I32 x, I32 mantissa) {
    const __m256i half = _mm256_set1_epi64x(1 << 30);
    const __m256i even = _mm256_mul_epi32(raw(x), raw(mantissa)) + half;
    const __m256i odd = _mm256_mul_epi32(odd_lanes(x), odd_lanes(mantissa)) + half;
    return as<I32>(_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xaa));
  }

  TANDEM_INLINE static Several<I16, 2> widen(I8 value) {
    return {as<I16>(_mm256_cvtepi8_epi16(half<0>(value))), as<I16>(_mm256_cvtepi8_epi16(half<1>(value)))};
  }
  TANDEM_INLINE static Several<I16, 2> widen(U8 value) {
    return {as<I16>(_mm256_cvtepu8_epi16(half<0>(value))), as<I16>(_mm256_cvtepu8_epi16(half<1>(value)))};
  }
  TANDEM_INLINE static Several<I32, 2> widen(I16 value) {
    return {as<I32>(_mm256_cvtepi16_epi32(half<0>(value))), as<I32>(_mm256_cvtepi16_epi32(half<1>(value)))};
  }
  TANDEM_INLINE static I16 narrow_to_i16(I32 low, I32 high) {
    return in_order<I16>(_mm256_packs_epi32(raw(low), raw(high)));
  }
  TANDEM_INLINE static I8 narrow_to_i8(I16 low, I16 high) {
    return in_order<I8>(_mm256_packs_epi16(raw(low), raw(high)));
  }
  TANDEM_INLINE static U8 narrow_to_u8(I16 low, I16 high) {
    return in_order<U8>(_mm256_packus_epi16(raw(low), raw(high)));
  }
  TANDEM_INLINE static Several<F32, 2> widen_halves(U16 halves) {
    return {_mm256_cvtph_ps(half<0>(halves)), _mm256_cvtph_ps(half<1>(halves))};
  }
  TANDEM_INLINE static U16 narrow_to_halves(F32 low, F32 high) {
    return as<U16>(_mm256_set_m128i(_mm256_cvtps_ph(high, _MM_FROUND_TO_NEAREST_INT),
                                    _mm256_cvtps_ph(low, _MM_FROUND_TO_NEAREST_INT)));
  }

 private:
  TANDEM_INLINE static __m256i odd_lanes(I32 value) { return _mm256_shuffle_epi32(raw(value), 0xf5); }
  template <int kIndex, class Vector>
  TANDEM_INLINE static __m128i half(Vector value) {
    return kIndex == 0 ? _mm256_castsi256_si128(raw(value)) : _mm256_extracti128_si256(raw(value), 1);
  }
  /// Packing works within each 128-bit half, which leaves the middle quarters swapped.
  template <class Vector>
  TANDEM_INLINE static Vector in_order(__m256i packed) {
    return as<Vector>(_mm256_permute4x64_epi64(packed, 0xd8));
  }
};

}  // namespace
}  // namespace tandem::x86
