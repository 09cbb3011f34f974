#pragma once

// Putting messages together, and trimming text. Only source files include this: programs that use both the command's
// headers and the library's private ones have functions of the same names from the library.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>

#include "tandem/status_macros.h"
#include "tandem/tensor.h"

namespace tandem::command {

inline std::string_view as_text(std::string_view text) { return text; }
inline std::string_view as_text(DataType type) { return name_of(type); }
inline std::string as_text(const Shape& shape) { return to_string(shape); }
inline std::string as_text(const TensorInfo& info) { return to_string(info); }
std::string as_text(std::integral auto number) { return std::to_string(number); }
/// With six significant digits.
std::string as_text(double number);

std::string concat(const auto&... pieces) {
  std::string text;
  ((text += as_text(pieces)), ...);
  return text;
}

Status failure(StatusCode code, const auto&... pieces) { return {code, concat(pieces...)}; }
Status invalid(const auto&... pieces) { return failure(StatusCode::invalid_argument, pieces...); }
Status unsupported(const auto&... pieces) { return failure(StatusCode::unsupported, pieces...); }
/// The same failure, with its message preceded by where it happened and a colon.
inline Status within(const Status& status, std::string_view place) {
  return failure(status.code(), place, ": ", status.message());
}

/// As in `input 0 "image"`.
std::string describe_port(std::string_view role, size_t index, std::string_view name);

inline std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// Drops the characters from both ends.
inline std::string_view trimmed(std::string_view text, std::string_view characters = " \t") {
  return without_leading(text.substr(0, text.find_last_not_of(characters) + 1), characters);
}

}  // namespace tandem::command
