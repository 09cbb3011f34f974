#pragma once

#include <cstdint>

namespace tandem {

/// For a >= 0 and b > 0.
template <class T>
constexpr T ceil_div(T a, auto b) {
  return (a + static_cast<T>(b) - 1) / static_cast<T>(b);
}

template <class T>
constexpr T round_up(T a, auto multiple) {
  return ceil_div(a, multiple) * static_cast<T>(multiple);
}

/// Saturates, and takes NaN to 0.
[[gnu::always_inline]] constexpr int64_t truncate_to_int64(float value) {
  if (value > -0x1p63F && value < 0x1p63F) return static_cast<int64_t>(value);
  return value > 0 ? INT64_MAX : value < 0 ? INT64_MIN : 0;
}

}  // namespace tandem
