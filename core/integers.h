#pragma once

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

}  // namespace tandem
