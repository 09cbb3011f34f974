#include "runtime/cpu/system_files.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/errors.h"

namespace tandem {
namespace {

constexpr std::string_view kCpuFolder = "/sys/devices/system/cpu/";
/// As many as Linux can be built for.
constexpr size_t kMostCores = 8192;

struct CloseStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

std::vector<std::string> lines_of(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseStream> file(std::fopen(path.c_str(), "re"));
  std::vector<std::string> lines;
  for (std::array<char, 4096> line{}; file && std::fgets(line.data(), line.size(), file.get()) != nullptr;)
    lines.emplace_back(line.data());
  return lines;
}

std::string core_path(const std::string& root, size_t core, std::string_view name) {
  return concat(root, kCpuFolder, "cpu", core, "/", name);
}

uint64_t core_number(const std::string& root, size_t core, std::string_view name) {
  const std::vector<std::string> lines = lines_of(core_path(root, core, name));
  return lines.empty() ? 0 : std::strtoull(lines[0].c_str(), nullptr, 0);
}

std::vector<size_t> core_list(const std::string& path) {
  const std::vector<std::string> lines = lines_of(path);
  std::vector<size_t> cores;
  for (const char* next = lines.empty() ? "" : lines[0].c_str(); *next >= '0' && *next <= '9';) {
    char* end = nullptr;
    const size_t first = std::strtoul(next, &end, 10);
    const size_t last = *end == '-' ? std::strtoul(end + 1, &end, 10) : first;
    for (size_t core = first; core <= std::min(last, kMostCores - 1); ++core) cores.push_back(core);
    next = *end == '\0' ? end : end + 1;
  }
  return cores;
}

size_t count_present_cores(const std::string& root) {
  const std::vector<size_t> cores = core_list(concat(root, kCpuFolder, "present"));
  return cores.empty() ? 0 : cores.back() + 1;
}

}  // namespace tandem
