#pragma once

// Making and passing on a Status.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include "tandem/status.h"
#include "tandem/status_macros.h"
#include "tandem/tensor.h"

namespace tandem {

/// One part of a message. It is formatted out of line, which keeps the many error paths small.
class Piece {
 public:
  Piece(const char* text) : value_(std::string_view(text)) {}
  Piece(std::string_view text) : value_(text) {}
  Piece(const std::string& text) : value_(std::string_view(text)) {}
  Piece(std::integral auto number) : value_(static_cast<int64_t>(number)) {}
  Piece(double number) : value_(number) {}
  Piece(DataType type) : value_(name_of(type)) {}
  Piece(const Shape& shape) : value_(&shape) {}
  Piece(const TensorInfo& info) : value_(&info) {}

  void append_to(std::string& text) const;

 private:
  std::variant<std::string_view, int64_t, double, const Shape*, const TensorInfo*> value_;
};

std::string join(std::initializer_list<Piece> pieces);
[[gnu::cold]] Status make_failure(StatusCode code, std::initializer_list<Piece> pieces);

std::string concat(const auto&... pieces) { return join({pieces...}); }
Status failure(StatusCode code, const auto&... pieces) { return make_failure(code, {pieces...}); }
Status invalid(const auto&... pieces) { return make_failure(StatusCode::invalid_argument, {pieces...}); }
Status unsupported(const auto&... pieces) { return make_failure(StatusCode::unsupported, {pieces...}); }

/// The same failure, with its message preceded by where it happened and a colon.
Status within(const Status& status, const auto&... place) {
  return make_failure(status.code(), {place..., ": ", status.message()});
}

}  // namespace tandem
