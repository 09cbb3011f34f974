#pragma once

// The vector layer. Vectors are the compiler's own, so arithmetic, comparisons, shifts and ?: work on them directly.
// GenericVectors adds the rest in portable C++, and each instruction set derives from it and hides what it can do
// better. Kernels are templates over the derived class, by convention V.

#include <cstddef>
#include <cstdint>

#include "core/kernels/kernel_row.h"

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

/// A few vectors that travel together, in lane order.
template <class Vector, int kCount>
struct Several {
  Vector part[kCount];
};

template <int kVectorBytes, class V>
struct GenericVectors {
  static constexpr int kBytes = kVectorBytes;
  /// Of 32 bits.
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

  // Changing width, in lane order. Narrowing saturates.

  TANDEM_INLINE static Several<I16, 2> widen(I8 value) { return widen_lanes<int16_t>(value); }
  TANDEM_INLINE static Several<I16, 2> widen(U8 value) { return widen_lanes<int16_t>(value); }
  TANDEM_INLINE static Several<I32, 2> widen(I16 value) { return widen_lanes<int32_t>(value); }
  TANDEM_INLINE static I16 narrow_to_i16(I32 low, I32 high) { return narrow_lanes<int16_t>(low, high, -32768, 32767); }
  TANDEM_INLINE static I8 narrow_to_i8(I16 low, I16 high) { return narrow_lanes<int8_t>(low, high, -128, 127); }
  TANDEM_INLINE static U8 narrow_to_u8(I16 low, I16 high) { return narrow_lanes<uint8_t>(low, high, 0, 255); }

  // Across lanes.

  template <class Vector>
  TANDEM_INLINE static auto sum_lanes(Vector value) {
    auto sum = value[0];
    for (size_t i = 1; i < sizeof value / sizeof sum; ++i) sum += value[i];
    return sum;
  }

 private:
  template <class Wide, class Vector>
  TANDEM_INLINE static Several<Of<Wide>, 2> widen_lanes(Vector value) {
    using Doubled = typename VectorOf<Wide, 2 * kBytes>::Type;
    return as<Several<Of<Wide>, 2>>(__builtin_convertvector(value, Doubled));
  }
  template <class Narrow, class Vector>
  TANDEM_INLINE static Of<Narrow> narrow_lanes(Vector low, Vector high, int min, int max) {
    using Wide = decltype(+Vector{}[0]);
    constexpr int kHalf = kBytes / sizeof(Narrow) / 2;
    Of<Narrow> result;
    for (int i = 0; i < kHalf; ++i) {
      result[i] = static_cast<Narrow>(clamp<Wide>(low[i], min, max));
      result[i + kHalf] = static_cast<Narrow>(clamp<Wide>(high[i], min, max));
    }
    return result;
  }
};

}  // namespace tandem
