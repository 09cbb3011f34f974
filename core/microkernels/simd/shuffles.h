#pragma once

// Interleaving and transposing lanes. Every shuffle stays within 128 bits, which all instruction sets do cheaply. A
// wider vector is treated as several independent 128-bit pieces.

#include <utility>

#include "core/microkernels/simd/vectors.h"

namespace tandem {

template <class T>
using Short = typename VectorOf<T, 16>::Type;

template <class Vector>
inline constexpr int kLanesOf = sizeof(Vector) / sizeof Vector{}[0];
template <class Vector>
inline constexpr int kPieceLanes = 16 / sizeof Vector{}[0];

/// Where vector kIndex of a transpose finds its lanes, when kCount pieces of kLanes form a matrix of kRows rows.
template <int kRows, int kCount, int kLanes, int kIndex>
struct TransposedLanes {
  static consteval int vector(int lane) { return source(lane) / kLanes; }
  static consteval int lane_in_vector(int lane) { return lane / kLanes * kLanes + source(lane) % kLanes; }
  static consteval int source(int lane) {
    const int place = kIndex * kLanes + lane % kLanes;
    return place % kRows * (kCount * kLanes / kRows) + place / kRows;
  }
};

template <class V, class Pattern, class Vector, int kCount, int... kLane>
TANDEM_INLINE Vector gather_lanes(const Several<Vector, kCount>& from, std::integer_sequence<int, kLane...> /*lanes*/) {
  constexpr int kLanes = sizeof...(kLane);
  // -1 leaves a lane to the compiler's choice.
  const Vector pair = __builtin_shufflevector(
      from.part[0], from.part[1],
      (Pattern::vector(kLane) < 2 ? Pattern::vector(kLane) * kLanes + Pattern::lane_in_vector(kLane) : -1)...);
  if constexpr (kCount == 2) {
    return pair;
  } else {
    return __builtin_shufflevector(pair, from.part[2],
                                   (Pattern::vector(kLane) < 2 ? kLane : kLanes + Pattern::lane_in_vector(kLane))...);
  }
}

/// Takes two or three vectors as a matrix of kRows rows, and transposes it.
template <class V, int kRows, class Vector, int kCount>
TANDEM_INLINE Several<Vector, kCount> transpose_lanes(const Several<Vector, kCount>& from) {
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...> /*vectors*/) TANDEM_INLINE_LAMBDA {
    return Several<Vector, kCount>{gather_lanes<V, TransposedLanes<kRows, kCount, kPieceLanes<Vector>, kIndex>>(
        from, std::make_integer_sequence<int, kLanesOf<Vector>>())...};
  }(std::make_integer_sequence<int, kCount>());
}

/// From one vector for each channel to pixels: a0 b0 c0 a1 b1 c1 ... The count is 3 or a power of two.
template <class V, class Vector, int kCount>
TANDEM_INLINE Several<Vector, kCount> interleave(Several<Vector, kCount> vectors) {
  if constexpr (kCount == 3) {
    return transpose_lanes<V, 3>(vectors);
  } else {
    // Each round is a perfect shuffle, which rotates the bits of every lane's index by one.
    TANDEM_UNROLL
    for (int round = 0; round < __builtin_ctz(kCount); ++round) {
      const Several<Vector, kCount> from = vectors;
      TANDEM_UNROLL
      for (int i = 0; i < kCount / 2; ++i) {
        const auto pair = transpose_lanes<V, 2>(Several<Vector, 2>{from.part[i], from.part[i + kCount / 2]});
        vectors.part[2 * i] = pair.part[0];
        vectors.part[2 * i + 1] = pair.part[1];
      }
    }
    return vectors;
  }
}

/// The inverse, for two to four channels.
template <class V, class Vector, int kCount>
TANDEM_INLINE Several<Vector, kCount> deinterleave(const Several<Vector, kCount>& vectors) {
  constexpr int kLanes = kPieceLanes<Vector>;
  if constexpr (kCount == 4) {
    const auto split = [&](Vector a, Vector b)
                           TANDEM_INLINE_LAMBDA { return transpose_lanes<V, kLanes>(Several<Vector, 2>{a, b}); };
    const auto first = split(vectors.part[0], vectors.part[1]);
    const auto second = split(vectors.part[2], vectors.part[3]);
    const auto even = split(first.part[0], second.part[0]);
    const auto odd = split(first.part[1], second.part[1]);
    return {even.part[0], odd.part[0], even.part[1], odd.part[1]};
  } else {
    return transpose_lanes<V, kLanes>(vectors);
  }
}

/// Stores whole vectors of any width, one for each channel, as pixels.
template <class V, class T, class Vector, int kCount>
TANDEM_INLINE void store_interleaved(T* to, const Several<Vector, kCount>& channels) {
  constexpr int kPieces = sizeof(Vector) / 16;
  constexpr int kLanes = 16 / sizeof(T);
  TANDEM_UNROLL
  for (int piece = 0; piece < kPieces; ++piece) {
    Several<Short<T>, kCount> vectors;
    TANDEM_UNROLL
    for (int i = 0; i < kCount; ++i)
      vectors.part[i] = V::template as<Several<Short<T>, kPieces>>(channels.part[i]).part[piece];
    vectors = interleave<V>(vectors);
    TANDEM_UNROLL
    for (int i = 0; i < kCount; ++i) V::store(to + (piece * kCount + i) * kLanes, vectors.part[i]);
  }
}

}  // namespace tandem
