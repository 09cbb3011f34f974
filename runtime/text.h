#pragma once

#include <algorithm>
#include <string_view>

namespace tandem {

inline std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// Drops the characters from both ends: by default blanks, and the carriage return of a CRLF line.
inline std::string_view trimmed(std::string_view text, std::string_view characters = " \t\r") {
  return without_leading(text.substr(0, text.find_last_not_of(characters) + 1), characters);
}

}  // namespace tandem
