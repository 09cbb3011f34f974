#pragma once

// The vector layer: the thin SIMD interface that micro-kernels are written against. Vectors are the compiler's own
// vector types, so arithmetic, comparisons, shifts and ?: work on them directly. GenericVectors adds everything else in
// portable C++. Each instruction set derives from it, passing itself as V, and replaces the functions that it has
// instructions for. A micro-kernel is a template over that derived class, which is always named V.

#include <cstddef>
#include <cstdint>

#include "core/microkernels/kernel_info.h"

#define TANDEM_INLINE [[gnu::always_inline]] inline
#define TANDEM_INLINE_LAMBDA __attribute__((always_inline))
/// Unrolls the next loop completely, so that arrays of vectors become registers.
#ifdef __clang__
#define TANDEM_UNROLL _Pragma("clang loop unroll(full)")
#else
#define TANDEM_UNROLL _Pragma("GCC unroll 64")
#endif

namespace tandem {

template <class T, int kBytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent vector_size from an alias.
  typedef T Type __attribute__((vector_size(kBytes)));
};

/// A fixed number of vectors, which stay in registers. The lanes of part[0] come first.
template <class Vector, int kCount>
struct Several {
  Vector part[kCount];
};

template <int kVectorBytes, class V>
struct GenericVectors {  // NOLINT(bugprone-crtp-constructor-accessibility): it has only static members.
  static constexpr int kBytes = kVectorBytes;
  /// The 32-bit lanes in a vector.
  static constexpr int kLanes = kBytes / 4;

  template <class T>
  using Of = typename VectorOf<T, kBytes>::Type;
  using F32 = Of<float>;
  using I32 = Of<int32_t>;
  using U32 = Of<uint32_t>;
  using I16 = Of<int16_t>;
  using U16 = Of<uint16_t>;
  using I8 = Of<int8_t>;
  using U8 = Of<uint8_t>;

  template <class To, class From>
  TANDEM_INLINE static To as(From bits) {
    return __builtin_bit_cast(To, bits);
  }
  template <class T>
  TANDEM_INLINE static Of<T> splat(T value) {
    return value - Of<T>{};
  }

  // Memory need not be aligned.

  template <class Value>
  TANDEM_INLINE static Value read(const void* from) {
    Value value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
  template <class T>
  TANDEM_INLINE static Of<T> load(const T* from) {
    return read<Of<T>>(from);
  }
  template <class Value>
  TANDEM_INLINE static void store(void* to, Value value) {
    __builtin_memcpy(to, &value, sizeof value);
  }
  /// Touches only the first `count` elements, at most a vector's worth. The other lanes are zero.
  template <class T>
  TANDEM_INLINE static Of<T> load_first(const T* from, size_t count) {
    return as<Of<T>>(V::load_bytes(from, count * sizeof(T)));
  }
  template <class T>
  TANDEM_INLINE static void store_first(T* to, Of<T> value, size_t count) {
    V::store_bytes(to, as<U8>(value), count * sizeof(T));
  }
  TANDEM_INLINE static U8 load_bytes(const void* from, size_t bytes) {
    U8 value{};
    copy_short(&value, from, bytes);
    return value;
  }
  TANDEM_INLINE static void store_bytes(void* to, U8 value, size_t bytes) { copy_short(to, &value, bytes); }
  /// Copies at most a vector, without a call.
  TANDEM_INLINE static void copy_short(void* to, const void* from, size_t bytes) {
    size_t done = 0;
    TANDEM_UNROLL
    for (size_t piece = kBytes; piece > 0; piece /= 2) {
      if ((bytes & piece) == 0) continue;
      __builtin_memcpy(static_cast<char*>(to) + done, static_cast<const char*>(from) + done, piece);
      done += piece;
    }
  }

  // Arithmetic. min, max and clamp take any lanes, or scalars; a NaN in the first argument comes through.

  template <class Value>
  TANDEM_INLINE static Value min(Value a, Value b) {
    return b < a ? b : a;
  }
  template <class Value>
  TANDEM_INLINE static Value max(Value a, Value b) {
    return b > a ? b : a;
  }
  template <class Value>
  TANDEM_INLINE static Value clamp(Value value, Value low, Value high) {
    return V::min(V::max(value, low), high);
  }
  /// sum + a * b, fused where the instruction set can.
  TANDEM_INLINE static F32 multiply_add(F32 sum, F32 a, F32 b) { return sum + a * b; }
  TANDEM_INLINE static F32 to_float(I32 value) { return __builtin_convertvector(value, F32); }
  /// Toward zero; the value must fit.
  TANDEM_INLINE static I32 truncate(F32 value) { return __builtin_convertvector(value, I32); }
  /// To nearest, ties away from zero. NaN gives 0, and magnitudes past 2^30 give at least that.
  TANDEM_INLINE static I32 round_to_int(F32 value) {
    const F32 bounded = V::clamp(value, V::splat(-0x1p30F), V::splat(0x1p30F));
    // With one half itself, the sum would round up for the float just below it.
    const I32 nearly_half = as<I32>(V::splat(0.49999997F)) | (as<I32>(value) & INT32_MIN);
    return V::truncate(as<F32>(as<I32>(bounded + as<F32>(nearly_half)) & (bounded <= 0x1p30F)));
  }
  TANDEM_INLINE static F32 square_root(F32 value) {
    for (int i = 0; i < kLanes; ++i) value[i] = __builtin_sqrtf(value[i]);
    return value;
  }

  TANDEM_INLINE static U8 saturating_add(U8 a, U8 b) { return a + V::min(b, ~a); }
  TANDEM_INLINE static U8 saturating_subtract(U8 a, U8 b) { return a - V::min(a, b); }
  TANDEM_INLINE static I16 saturating_add(I16 a, I16 b) {
    return a + V::clamp(b, INT16_MIN - V::min(a, I16{}), INT16_MAX - V::max(a, I16{}));
  }
  TANDEM_INLINE static I16 saturating_subtract(I16 a, I16 b) { return ~V::saturating_add(~a, b); }
  TANDEM_INLINE static I32 saturating_add(I32 a, I32 b) {
    return a + V::clamp(b, INT32_MIN - V::min(a, I32{}), INT32_MAX - V::max(a, I32{}));
  }
  TANDEM_INLINE static I32 saturating_subtract(I32 a, I32 b) { return ~V::saturating_add(~a, b); }

  // The three steps of rescale() in core/quantization.h. Shifts are from 0 to 31, and mantissas are not negative.

  TANDEM_INLINE static I32 saturating_shift_left(I32 x, I32 shift) {
    const I32 shifted = as<I32>(as<U32>(x) << as<U32>(shift));
    return shifted >> shift == x ? shifted : (x >> 31) ^ INT32_MAX;
  }
  /// (x * mantissa + 2^30) >> 31.
  TANDEM_INLINE static I32 high_product(I32 x, I32 mantissa) {
    I32 result;
    for (int i = 0; i < kLanes; ++i) result[i] = static_cast<int32_t>((int64_t{x[i]} * mantissa[i] + (1 << 30)) >> 31);
    return result;
  }
  /// To nearest, ties away from zero.
  TANDEM_INLINE static I32 rounding_shift_right(I32 x, I32 shift) {
    const I32 mask = as<I32>((V::splat(1U) << as<U32>(shift)) - 1);
    return (x >> shift) - ((x & mask) > (mask >> 1) - (x >> 31));
  }
  /// The same in fewer steps, for a shift of at least 1 and the result of a high_product().
  TANDEM_INLINE static I32 shift_product_right(I32 x, I32 shift) { return (((x + (x >> 31)) >> (shift - 1)) + 1) >> 1; }

  // Changing width, in lane order. Narrowing saturates.

  TANDEM_INLINE static Several<I16, 2> widen(I8 value) { return widen_lanes<int16_t>(value); }
  TANDEM_INLINE static Several<I16, 2> widen(U8 value) { return widen_lanes<int16_t>(value); }
  TANDEM_INLINE static Several<I32, 2> widen(I16 value) { return widen_lanes<int32_t>(value); }
  TANDEM_INLINE static I16 narrow_to_i16(I32 low, I32 high) { return narrow_lanes<int16_t>(low, high, -32768, 32767); }
  TANDEM_INLINE static I8 narrow_to_i8(I16 low, I16 high) { return narrow_lanes<int8_t>(low, high, -128, 127); }
  TANDEM_INLINE static U8 narrow_to_u8(I16 low, I16 high) { return narrow_lanes<uint8_t>(low, high, 0, 255); }

  /// As half_to_float() and float_to_half() in core/half.h.
  TANDEM_INLINE static Several<F32, 2> widen_halves(U16 halves) {
    const Several<I32, 2> wide = V::widen(as<I16>(halves));
    return {from_half_bits(wide.part[0]), from_half_bits(wide.part[1])};
  }
  TANDEM_INLINE static U16 narrow_to_halves(F32 low, F32 high) {
    return as<U16>(V::narrow_to_i16(to_half_bits(low), to_half_bits(high)));
  }

  // Across lanes.

  template <class Vector>
  TANDEM_INLINE static auto sum_lanes(Vector value) {
    auto sum = value[0];
    for (size_t i = 1; i < sizeof value / sizeof sum; ++i) sum += value[i];
    return sum;
  }
  template <class Vector>
  TANDEM_INLINE static auto max_lanes(Vector value) {
    if constexpr (sizeof value == 2 * sizeof value[0]) {
      return max(value[0], value[1]);
    } else {
      using Narrower = typename VectorOf<decltype(max(value[0], value[1])), sizeof value / 2>::Type;
      const auto halves = as<Several<Narrower, 2>>(value);
      return max_lanes(max(halves.part[0], halves.part[1]));
    }
  }

 private:
  // These hold each half sign-extended.
  TANDEM_INLINE static F32 from_half_bits(I32 half) {
    const I32 magnitude = half & 0x7fff;
    const I32 normal = ((magnitude + (112 << 10)) << 13) | ((magnitude >= 0x7c00) & 0x7f800000);
    return as<F32>((magnitude < 0x0400 ? as<I32>(V::to_float(magnitude) * 0x1p-24F) : normal) | (half & INT32_MIN));
  }
  TANDEM_INLINE static I32 to_half_bits(F32 value) {
    const I32 magnitude = as<I32>(value) & INT32_MAX;
    const I32 normal = V::min((magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, V::splat(0x7c00));
    const I32 finite = magnitude < 0x38800000 ? as<I32>(as<F32>(magnitude) + 0.5F) & 0x7ff : normal;
    return finite | ((magnitude > 0x7f800000) & 0x0200) | (as<I32>(value) >> 31 & -0x8000);
  }

  template <class Wide, class Vector>
  TANDEM_INLINE static Several<Of<Wide>, 2> widen_lanes(Vector value) {
    using Doubled = typename VectorOf<Wide, 2 * kBytes>::Type;
    return as<Several<Of<Wide>, 2>>(__builtin_convertvector(value, Doubled));
  }
  template <class Narrow, class Vector>
  TANDEM_INLINE static Of<Narrow> narrow_lanes(Vector low, Vector high, int min, int max) {
    using Wide = decltype(V::max(low[0], low[0]));
    using Doubled = typename VectorOf<Wide, 2 * kBytes>::Type;
    const Vector lowest = V::splat(static_cast<Wide>(min));
    const Vector highest = V::splat(static_cast<Wide>(max));
    const Several<Vector, 2> clamped{V::clamp(low, lowest, highest), V::clamp(high, lowest, highest)};
    return __builtin_convertvector(as<Doubled>(clamped), Of<Narrow>);
  }
};

}  // namespace tandem
