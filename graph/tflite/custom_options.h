#pragma once

// Reads the options of a custom operator, which a file stores as a FlexBuffers map.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tandem/status.h"

namespace tandem::tflite {

/// parse() verifies the bytes, so the accessors are safe on any file.
class CustomOptions {
 public:
  static Result<CustomOptions> parse(std::span<const std::byte> bytes);

  /// Empty if the option is missing or is not text.
  std::string_view text(const char* key) const;
  Result<std::vector<int32_t>> integers(const char* key) const;
  /// Reads any number or a bool, saturated to int32.
  int32_t integer(const char* key, int32_t if_missing) const;
  Result<float> real(const char* key) const;

 private:
  /// An aligned copy, followed by a zero so that every key ends.
  std::vector<uint8_t> bytes_;
};

}  // namespace tandem::tflite
