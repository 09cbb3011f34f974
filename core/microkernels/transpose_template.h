#pragma once

// The TransposeKernels of transpose.h, for any vector layer V. There are three cases: square tiles in registers, images
// of two to four channels, and other matrices that are thinner than a tile.

#include "core/microkernels/simd/shuffles.h"
#include "core/microkernels/transpose.h"

namespace tandem {

/// Calls body(start) for pieces of kSize that cover `count`, which is at least that. The last overlaps its neighbour.
template <size_t kSize, class Body>
TANDEM_INLINE void for_each_piece(size_t count, const Body& body) {
  for (size_t start = 0; start < count; start += kSize) body(start + kSize <= count ? start : count - kSize);
}

/// Loads kCount vectors, rearranges them and stores them. Steps are in bytes.
template <class V, class T, int kCount, bool kInterleaves>
TANDEM_INLINE void move_vectors(const std::byte* from, size_t from_step, std::byte* to, size_t to_step) {
  Several<Short<T>, kCount> vectors;
  TANDEM_UNROLL
  for (int i = 0; i < kCount; ++i) vectors.part[i] = V::template read<Short<T>>(from + i * from_step);
  if constexpr (kInterleaves) {
    vectors = interleave<V>(vectors);
  } else {
    vectors = deinterleave<V>(vectors);
  }
  TANDEM_UNROLL
  for (int i = 0; i < kCount; ++i) V::store(to + i * to_step, vectors.part[i]);
}

/// For planes to dense pixels of kChannels, or back. Returns whether this is such a case.
template <class V, class T, int kChannels>
TANDEM_INLINE bool transpose_pixels(const TransposeArgs& a) {
  constexpr size_t kLanes = 16 / sizeof(T);
  constexpr size_t kPixel = kChannels * sizeof(T);
  if (kChannels >= kLanes) return false;
  if (a.rows == kChannels && a.output_pitch == kPixel && a.columns >= kLanes) {
    for_each_piece<kLanes>(a.columns, [&](size_t x) TANDEM_INLINE_LAMBDA {
      move_vectors<V, T, kChannels, true>(a.input + x * sizeof(T), a.input_pitch, a.output + x * kPixel, 16);
    });
    return true;
  }
  if (a.columns == kChannels && a.input_pitch == kPixel && a.rows >= kLanes) {
    for_each_piece<kLanes>(a.rows, [&](size_t x) TANDEM_INLINE_LAMBDA {
      move_vectors<V, T, kChannels, false>(a.input + x * kPixel, 16, a.output + x * sizeof(T), a.output_pitch);
    });
    return true;
  }
  return false;
}

/// One 16-byte piece from each of two places, or with 16-byte vectors just the first.
template <class V, class T, int... kLane>
TANDEM_INLINE auto load_pieces(const std::byte* from, size_t step, std::integer_sequence<int, kLane...> /*lanes*/) {
  if constexpr (sizeof...(kLane) * sizeof(T) == 16) {
    return V::template read<Short<T>>(from);
  } else {
    return __builtin_shufflevector(V::template read<Short<T>>(from), V::template read<Short<T>>(from + step), kLane...);
  }
}

/// Tiles of 16 bytes of input by kBytes of output, for a matrix that is at least that large.
template <class V, class T, int kBytes = 16>
[[gnu::noinline]] void transpose_tiles(const TransposeArgs& args) {
  constexpr int kColumns = 16 / sizeof(T);
  constexpr int kRows = kBytes / sizeof(T);
  const TransposeArgs a = args;
  for_each_piece<kRows>(a.rows, [&](size_t row) TANDEM_INLINE_LAMBDA {
    for_each_piece<kColumns>(a.columns, [&](size_t column) TANDEM_INLINE_LAMBDA {
      const std::byte* from = a.input + row * a.input_pitch + column * sizeof(T);
      std::byte* to = a.output + column * a.output_pitch + row * sizeof(T);
      Several<typename VectorOf<T, kBytes>::Type, kColumns> vectors;
      TANDEM_UNROLL
      for (int i = 0; i < kColumns; ++i, from += a.input_pitch) {
        vectors.part[i] = load_pieces<V, T>(from, kColumns * a.input_pitch, std::make_integer_sequence<int, kRows>());
      }
      vectors = interleave<V>(vectors);
      TANDEM_UNROLL
      for (int i = 0; i < kColumns; ++i, to += a.output_pitch) V::store(to, vectors.part[i]);
    });
  });
}

/// A matrix that is thinner than a tile, a padded tile at a time.
template <class V, class T>
TANDEM_INLINE void transpose_thin(const TransposeArgs& a) {
  constexpr size_t kLanes = 16 / sizeof(T);
  std::byte from[kLanes][16] = {};
  std::byte to[kLanes][16];
  for (size_t row = 0; row < a.rows; row += kLanes) {
    for (size_t column = 0; column < a.columns; column += kLanes) {
      const size_t rows = V::min(a.rows - row, kLanes);
      const size_t columns = V::min(a.columns - column, kLanes);
      for (size_t i = 0; i < rows; ++i)
        V::copy_short(from[i], a.input + (row + i) * a.input_pitch + column * sizeof(T), columns * sizeof(T));
      transpose_tiles<V, T>({from[0], 16, to[0], 16, kLanes, kLanes});
      for (size_t i = 0; i < columns; ++i)
        V::copy_short(a.output + (column + i) * a.output_pitch + row * sizeof(T), to[i], rows * sizeof(T));
    }
  }
}

template <class V, class T>
void transpose(const TransposeArgs& args) {
  const TransposeArgs a = args;
  if (V::min(a.rows, a.columns) * sizeof(T) >= 16) {
    return a.rows * sizeof(T) >= V::kBytes ? transpose_tiles<V, T, V::kBytes>(a) : transpose_tiles<V, T>(a);
  }
  if (transpose_pixels<V, T, 2>(a) || transpose_pixels<V, T, 3>(a) || transpose_pixels<V, T, 4>(a)) return;
  transpose_thin<V, T>(a);
}

template <class V>
constexpr TransposeKernel kTransposeKernels[] = {
    {kernel_info<V>("permute"),
     {transpose<V, uint8_t>, transpose<V, uint16_t>, transpose<V, uint32_t>, transpose<V, uint64_t>}},
};

}  // namespace tandem
