#include "tools/command/text.h"

#include <array>
#include <cstdio>

#include "tandem/inspection.h"

namespace tandem::command {

std::string as_text(double number) {
  std::array<char, 32> digits{};
  std::snprintf(digits.data(), digits.size(), "%g", number);
  return digits.data();
}

std::string describe_port(std::string_view role, size_t index, std::string_view name) {
  return name.empty() ? concat(role, " ", index) : concat(role, " ", index, " \"", short_name(name), "\"");
}

}  // namespace tandem::command
