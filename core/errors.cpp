#include "core/errors.h"

#include <array>
#include <cstdio>

namespace tandem {

void Piece::append_to(std::string& text) const {
  if (const auto* words = std::get_if<std::string_view>(&value_)) {
    text += *words;
  } else if (const auto* integer = std::get_if<int64_t>(&value_)) {
    text += std::to_string(*integer);
  } else if (const auto* real = std::get_if<double>(&value_)) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::snprintf(digits.data(), digits.size(), "%g", *real));
  } else if (const auto* shape = std::get_if<const Shape*>(&value_)) {
    text += to_string(**shape);
  } else {
    text += to_string(*std::get<const TensorInfo*>(value_));
  }
}

std::string join(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

Status make_failure(StatusCode code, std::initializer_list<Piece> pieces) { return {code, join(pieces)}; }

}  // namespace tandem
