#pragma once

// Writing JSON, for --json and for traces.

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace tandem::command {

/// A JSON value, built in order. It hides nlohmann/json, which is slow to compile, in one file.
class Json {
 public:
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(double number);
  Json(int64_t number);
  template <std::integral T>
  Json(T number) : Json(std::same_as<T, bool> ? boolean(number != 0) : Json(static_cast<int64_t>(number))) {}
  static Json object();
  static Json array();
  static Json array_of(const auto& items) {
    Json list = array();
    for (const auto& item : items) list.push(item);
    return list;
  }

  Json& set(const char* key, const Json& value);
  void push(const Json& value);
  /// In ASCII. Invalid UTF-8 becomes the replacement character.
  std::string text() const;
  /// To standard output.
  void print() const;

 private:
  struct Value;
  explicit Json(Value value);
  static Json boolean(bool truth);

  std::shared_ptr<Value> value_;
};

}  // namespace tandem::command
