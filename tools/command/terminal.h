#pragma once

// Printing text that may come from a model, a label file or a driver.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::command {

/// The text with control characters and invalid UTF-8 spelled as \xNN, so that a terminal only shows it.
std::string printable(std::string_view text);

void print_line(std::string_view line);
/// An error or a note, on standard error.
void print_message(std::string_view message);
/// Aligns the columns.
void print_table(const std::vector<std::vector<std::string>>& rows);

inline double in_milliseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }
std::string with_decimals(double value, int decimals);

}  // namespace tandem::command
