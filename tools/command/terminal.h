#pragma once

// All of the command's text output. Text may come from a model, a label file or a driver, so it is escaped on the way.

#include <string>
#include <string_view>
#include <vector>

namespace tandem::command {

/// The text with control characters and invalid UTF-8 spelled as \xNN, so that it cannot control a terminal.
std::string printable(std::string_view text);

void print_line(std::string_view line);
/// An error or a note, on standard error.
void print_message(std::string_view message);
/// Aligns the columns.
void print_table(const std::vector<std::vector<std::string>>& rows);

std::string with_decimals(double value, int decimals);

}  // namespace tandem::command
