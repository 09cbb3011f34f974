#include "tools/command/terminal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>

namespace tandem::command {
namespace {

/// The length of the character at the start of `text`, or 0 if it is malformed or acts on the terminal.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // Below these lie overlong forms and the second block of controls.
  constexpr std::array<uint32_t, 5> kLowest{0, 0, 0xa0, 0x800, 0x10000};
  const bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < kLowest[length] || code > 0x10ffff || reorders || is_surrogate ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    const auto lead = static_cast<uint8_t>(text[0]);
    if (length == 0) shown += {'\\', 'x', kDigits[lead >> 4], kDigits[lead & 15]};
    shown += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

void print_line(std::string_view line) { std::printf("%s\n", printable(line).c_str()); }

void print_message(std::string_view message) { std::fprintf(stderr, "tandem: %s\n", printable(message).c_str()); }

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string with_decimals(double value, int decimals) {
  std::array<char, 64> digits{};
  std::snprintf(digits.data(), digits.size(), "%.*f", decimals, value);
  return digits.data();
}

}  // namespace tandem::command
