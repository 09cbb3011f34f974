#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/status.h"

namespace tandem::tflite {

/// A custom operator's options: a FlexBuffers map, verified.
class CustomOptions {
 public:
  static Result<CustomOptions> parse(std::span<const std::byte> bytes);

  /// Empty if the option is missing or is not text.
  std::string_view text(const char* key) const;
  Result<std::vector<int32_t>> integers(const char* key) const;
  /// A number or a truth value, saturated.
  int32_t integer(const char* key, int32_t if_missing) const;
  Result<float> real(const char* key) const;

 private:
  /// An aligned copy, followed by a zero so that every key ends.
  std::vector<uint8_t> bytes_;
};

}  // namespace tandem::tflite
