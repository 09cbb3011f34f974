#include "graph/scheduler/cache_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "core/errors.h"
#include "graph/scheduler/min_cut.h"
#include "runtime/files.h"
#include "runtime/hash.h"

namespace tandem {
namespace {

constexpr std::string_view kFormat = "tandem-costs 1\n";
constexpr std::string_view kMarkerPrefix = "gpu-attempt-";
constexpr size_t kCrashesAllowed = 2;
constexpr size_t kLargestCostFile = size_t{64} << 20;

/// `lines` ends in a newline.
bool parse_entries(std::string_view lines, std::map<uint64_t, CostFile::Numbers>& entries) {
  const char* const end = lines.data() + lines.size();
  for (const char* at = lines.data(); at != end; ++at) {
    uint64_t key = 0;
    std::from_chars_result parsed = std::from_chars(at, end, key, 16);
    CostFile::Numbers& numbers = entries[key];
    while (parsed.ec == std::errc() && *parsed.ptr == ' ') {
      parsed = std::from_chars(parsed.ptr + 1, end, numbers.emplace_back());
      if (numbers.back() < 0 || numbers.back() > kImpossible) return false;
    }
    if (parsed.ec != std::errc() || *parsed.ptr != '\n') return false;
    at = parsed.ptr;
  }
  return true;
}

}  // namespace

CostFile::CostFile(const std::string& folder, const std::string& identity)
    : header_(concat("Tandem " TANDEM_VERSION "; ", identity)) {
  std::ranges::replace(header_, '\n', ' ');
  if (!folder.empty()) path_ = concat(folder, "/costs-", hex(Hash().add(header_).value()), ".txt");
  header_ = concat(kFormat, header_, "\n");
}

Status CostFile::load() {
  if (path_.empty() || !file_exists(path_)) return {};
  const Result<std::string> file = read_file(path_, kLargestCostFile);
  if (!file.ok()) return within(file.status(), "the cost file is ignored");
  const std::string_view body = checked_body(*file).value_or("");
  std::map<uint64_t, Numbers> entries;
  if (!body.starts_with(header_) || !body.ends_with('\n') || !parse_entries(body.substr(header_.size()), entries)) {
    return invalid("the cost file ", path_, " is ignored: it is damaged, or of another version or device");
  }
  entries_.merge(entries);
  return {};
}

Status CostFile::save() {
  if (path_.empty() || !changed_) return {};
  static_cast<void>(load());
  std::string text = header_;
  for (const auto& [key, numbers] : entries_) {
    text += hex(key);
    for (const int64_t number : numbers) text += concat(" ", number);
    text += '\n';
  }
  const Status saved = write_atomically(path_, with_checksum(std::move(text)));
  changed_ = !saved.ok();
  return saved.ok() ? saved : within(saved, "costs are not kept, because their file cannot be written");
}

const CostFile::Numbers* CostFile::find(uint64_t key, size_t count) const {
  const auto entry = entries_.find(key);
  return entry != entries_.end() && entry->second.size() == count ? &entry->second : nullptr;
}

void CostFile::set(uint64_t key, Numbers numbers) {
  entries_[key] = std::move(numbers);
  changed_ = true;
}

CrashMarker::~CrashMarker() {
  if (descriptor_ < 0) return;
  unlink(path_.c_str());
  close(descriptor_);
}

std::vector<std::string> CrashMarker::survivors() const {
  std::vector<std::string> paths;
  for (FolderEntry& entry : list_folder(folder_, kMarkerPrefix)) {
    const int descriptor = open(entry.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) continue;
    const bool abandoned = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    close(descriptor);
    if (abandoned) paths.push_back(std::move(entry.path));
  }
  return paths;
}

Status CrashMarker::place() {
  if (folder_.empty()) return {};
  if (survivors().size() >= kCrashesAllowed) {
    return failure(StatusCode::device_error,
                   "earlier processes died while they tried the GPU; to try it again, delete ", folder_, "/",
                   kMarkerPrefix, "*");
  }
  path_ = concat(folder_, "/", kMarkerPrefix);
  descriptor_ = create_unique(path_);
  if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
  return {};
}

void CrashMarker::forgive() const {
  for (const std::string& path : survivors()) unlink(path.c_str());
}

}  // namespace tandem
