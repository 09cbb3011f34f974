#pragma once

// The type of parameters that take several values, as in `runner.run({image}, {scores})`.

#include <initializer_list>
#include <span>

namespace tandem {

/// A parameter that takes an array, a vector, a span or a braced list, without copying it.
template <class T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;
  List() = default;
  List(std::span<const T> items) : std::span<const T>(items) {}
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

}  // namespace tandem
