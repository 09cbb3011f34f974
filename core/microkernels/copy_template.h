#pragma once

// The micro-kernels of functions.h that move elements without arithmetic, for any vector layer V: strided copies and
// fills, table look-ups, and Select.

#include "core/microkernels/functions.h"
#include "core/microkernels/simd/vectors.h"

namespace tandem {

/// Copies or fills each run in pieces of kPiece bytes, the last of which overlaps the one before. A run must be at
/// least one piece, and at most two unless a piece is a whole vector.
template <class V, size_t kPiece, bool kFills>
TANDEM_INLINE void move_pieces(const CopyArgs& args) {
  const size_t last = args.bytes - kPiece;
  std::byte* to = args.to;
  for (size_t run = 0; run < args.count; ++run, to += args.to_pitch) {
    const std::byte* from = args.from;
    if constexpr (!kFills)
      from += args.offsets != nullptr ? args.offsets[run] : static_cast<ptrdiff_t>(run) * args.from_pitch;
    const auto move = [&](size_t at) TANDEM_INLINE_LAMBDA {
      using Piece = typename VectorOf<uint8_t, kPiece>::Type;
      V::store(to + at, V::template read<Piece>(kFills ? from : from + at));
    };
    if constexpr (kPiece == V::kBytes) {
      if (!kFills && last >= 512) {
        __builtin_memcpy(to, from, args.bytes);
        continue;
      }
      for (size_t at = 0; at < last; at += kPiece) {
        move(at);
        // Keeps the compiler from making this short loop a call to memcpy.
        asm("" : "+r"(at));
      }
    } else if (last > 0) {
      move(0);
    }
    move(last);
  }
}

template <class V, bool kFills, size_t kPiece = V::kBytes>
void move_runs(const CopyArgs& args) {
  static_assert(kPiece <= kFillPatternBytes);
  if constexpr (kPiece > 1) {
    if (args.bytes < kPiece) return move_runs<V, kFills, kPiece / 2>(args);
  }
  // A copy that no store can alias stays in registers.
  move_pieces<V, kPiece, kFills>(CopyArgs(args));
}

/// Loading each entry straight into its lane is quicker than storing them singly, and than AVX2's gather.
template <class V>
TANDEM_INLINE void look_up_shorts(const uint8_t* table, const uint16_t* from, uint16_t* to, size_t count) {
  constexpr size_t kCount = 8;
  const auto entry = [=](size_t i)
                         TANDEM_INLINE_LAMBDA { return V::template read<uint16_t>(table + 2 * size_t{from[i]}); };
  size_t i = 0;
  for (; i + kCount <= count; i += kCount) {
    typename VectorOf<uint16_t, 2 * kCount>::Type entries{};
    TANDEM_UNROLL
    for (size_t lane = 0; lane < kCount; ++lane) entries[lane] = entry(i + lane);
    V::store(to + i, entries);
  }
  for (; i < count; ++i) to[i] = entry(i);
}

/// A vector layer may offer a ByteTable, made from the table's address, that looks up a vector of bytes.
template <class V>
void look_up(const uint8_t* table, size_t element, const void* from, void* to, size_t count) {
  if (element == 2)
    return look_up_shorts<V>(table, static_cast<const uint16_t*>(from), static_cast<uint16_t*>(to), count);
  const auto* input = static_cast<const uint8_t*>(from);
  auto* output = static_cast<uint8_t*>(to);
  size_t i = 0;
  if constexpr (requires { typename V::ByteTable; }) {
    const typename V::ByteTable entries(table);
    for (; i + V::kBytes <= count; i += V::kBytes) V::store(output + i, entries[V::load(input + i)]);
  }
  for (; i < count; ++i) output[i] = table[input[i]];
}

template <class V, class T>
void select_elements(const SelectArgs& arguments) {
  constexpr size_t kCount = V::kBytes / sizeof(T);
  using Vector = typename V::template Of<T>;
  using Flags = typename VectorOf<int8_t, kCount>::Type;
  const SelectArgs args = arguments;
  const auto* a = static_cast<const T*>(args.a);
  const auto* b = static_cast<const T*>(args.b);
  auto* output = static_cast<T*>(args.output);
  const Vector repeated[] = {V::splat(static_cast<T>(args.condition[0])), V::splat(a[0]), V::splat(b[0])};
  size_t i = 0;
  for (; i + kCount <= args.count; i += kCount) {
    Vector values[] = {repeated[0], repeated[1], repeated[2]};
    if (args.steps[0] != 0) values[0] = __builtin_convertvector(V::template read<Flags>(args.condition + i), Vector);
    if (args.steps[1] != 0) values[1] = V::load(a + i);
    if (args.steps[2] != 0) values[2] = V::load(b + i);
    V::store(output + i, values[0] != 0 ? values[1] : values[2]);
  }
  for (; i < args.count; ++i)
    output[i] = args.condition[i * args.steps[0]] != 0 ? a[i * args.steps[1]] : b[i * args.steps[2]];
}

template <class V>
void select_any(const SelectArgs& args) {
  switch (args.element) {
    case 1: return select_elements<V, int8_t>(args);
    case 2: return select_elements<V, int16_t>(args);
    case 4: return select_elements<V, int32_t>(args);
    default: return select_elements<V, int64_t>(args);
  }
}

template <class V>
constexpr CopyKernel kCopyKernels[] = {{kernel_info<V>("runs"), move_runs<V, false>, move_runs<V, true>, look_up<V>}};

template <class V>
constexpr SelectKernel kSelectKernels[] = {{kernel_info<V>("select"), select_any<V>}};

}  // namespace tandem
