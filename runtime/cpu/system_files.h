#pragma once

// The small files in which Linux describes the cores. Any may be missing or forbidden, and then reads as empty. `root`
// is empty except in tests.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tandem {

std::vector<std::string> lines_of(const std::string& path);

/// A file in one core's folder of sysfs.
std::string core_path(const std::string& root, size_t core, std::string_view name);
/// The decimal or hexadecimal number in such a file, or 0.
uint64_t core_number(const std::string& root, size_t core, std::string_view name);

/// The cores in a file such as "0-3,6" or "0 1 2 3".
std::vector<size_t> core_list(const std::string& path);
/// One more than the number of the last core, be it online or not. 0 if that is unknown.
size_t count_present_cores(const std::string& root);

}  // namespace tandem
