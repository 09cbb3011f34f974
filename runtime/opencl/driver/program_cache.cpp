#include "runtime/opencl/driver/program_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "runtime/hash.h"
#include "runtime/os/files.h"

namespace tandem::opencl {
namespace {

/// Starts each file and its name, so that no version reads, replaces or evicts the files of another.
constexpr std::string_view kFormat = "program-1-";

}  // namespace

ProgramCache::ProgramCache(const std::string& cache_dir, const DeviceFacts& device, uint64_t capacity)
    : folder_(cache_dir.empty() ? "" : cache_dir + "/programs"),
      device_(concat(device.name, "; ", device.version, "; ", device.driver)),
      capacity_(capacity) {}

std::string ProgramCache::key_of(std::string_view source, std::string_view options) const {
  return concat(kFormat, hex(Hash().add(source).value()), "\n", device_, "\n", options, "\n");
}

std::string ProgramCache::path_of(std::string_view key) const {
  return concat(folder_, "/", kFormat, hex(Hash().add(key).value()));
}

std::optional<std::string> ProgramCache::find(std::string_view key) const {
  if (!keeps_anything()) return std::nullopt;
  const std::string path = path_of(key);
  const Result<std::string> file = read_file(path, static_cast<size_t>(capacity_));
  const std::string_view body = file.ok() ? checked_body(*file).value_or("") : "";
  if (body.size() <= key.size() || !body.starts_with(key)) return std::nullopt;
  // Times of access are rarely kept, so the time of modification is that of the last use.
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return std::string(body.substr(key.size()));
}

void ProgramCache::store(std::string_view key, std::string_view binary) const {
  if (!keeps_anything() || binary.empty()) return;
  const std::string contents = with_checksum(concat(key, binary));
  if (contents.size() <= capacity_ && write_atomically(path_of(key), contents).ok()) trim();
}

void ProgramCache::trim() const {
  std::vector<FolderEntry> files = list_folder(folder_, kFormat);
  uint64_t total = 0;
  for (const FolderEntry& file : files) total += file.bytes;
  while (total > capacity_) {
    const auto oldest = std::ranges::min_element(files, {}, &FolderEntry::modified);
    unlink(oldest->path.c_str());
    total -= oldest->bytes;
    files.erase(oldest);
  }
}

}  // namespace tandem::opencl
