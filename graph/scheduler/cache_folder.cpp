#include "graph/scheduler/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "core/errors.h"
#include "graph/file_bytes.h"
#include "graph/fingerprint.h"
#include "graph/scheduler/min_cut.h"

namespace tandem {
namespace {

constexpr std::string_view kFormat = "tandem-costs 1\n";
constexpr std::string_view kMarkerPrefix = "gpu-attempt-";
constexpr size_t kCrashesAllowed = 2;

std::string hex(uint64_t number) {
  std::string text(16, '0');
  for (size_t i = text.size(); i-- > 0; number >>= 4) text[i] = "0123456789abcdef"[number & 15];
  return text;
}

std::string checksum_line(std::string_view text) { return concat("end ", hex(Fingerprint().add(text).value()), "\n"); }

/// Makes the folder, and a new file in it whose name completes `path`. Returns its descriptor, or -1.
int create_unique(const std::string& folder, std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), 0700);
  }
  path += "XXXXXX";
  return mkostemp(path.data(), O_CLOEXEC);
}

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
    : folder_(folder), header_(concat("Tandem " TANDEM_VERSION "; ", identity)) {
  std::ranges::replace(header_, '\n', ' ');
  path_ = concat(folder, "/costs-", hex(Fingerprint().add(header_).value()), ".txt");
  header_ = concat(kFormat, header_, "\n");
}

Status CostFile::load() {
  if (folder_.empty() || access(path_.c_str(), F_OK) != 0) return {};
  const Result<FileBytes> file = map_file(path_);
  if (!file.ok()) return within(file.status(), "the cost file is ignored");
  const std::string_view text = text_of(*file);
  const std::string_view body = text.substr(0, text.size() - std::min(text.size(), checksum_line("").size()));
  std::map<uint64_t, Numbers> entries;
  if (!body.starts_with(header_) || !body.ends_with('\n') || !text.ends_with(checksum_line(body)) ||
      !parse_entries(body.substr(header_.size()), entries)) {
    return invalid("the cost file ", path_, " is ignored: it is damaged, or of another version or device");
  }
  entries_.merge(entries);
  return {};
}

Status CostFile::save() {
  if (folder_.empty() || !changed_) return {};
  static_cast<void>(load());
  std::string text = header_;
  for (const auto& [key, numbers] : entries_) {
    text += hex(key);
    for (const int64_t number : numbers) text += concat(" ", number);
    text += '\n';
  }
  text += checksum_line(text);

  std::string draft = path_ + ".";
  const int descriptor = create_unique(folder_, draft);
  bool saved = descriptor >= 0 && write(descriptor, text.data(), text.size()) == std::ssize(text);
  saved = descriptor >= 0 && close(descriptor) == 0 && saved && std::rename(draft.c_str(), path_.c_str()) == 0;
  changed_ = !saved;
  if (saved) return {};
  const std::string cause = std::generic_category().message(errno);
  if (descriptor >= 0) unlink(draft.c_str());
  return failure(StatusCode::unavailable, "costs are not kept, because ", path_, " cannot be written: ", cause);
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
  const auto close_folder = [](DIR* opened) { closedir(opened); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(folder_.c_str()));
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (!std::string_view(entry->d_name).starts_with(kMarkerPrefix)) continue;
    std::string path = concat(folder_, "/", entry->d_name);
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) continue;
    const bool abandoned = flock(descriptor, LOCK_SH | LOCK_NB) == 0;
    close(descriptor);
    if (abandoned) paths.push_back(std::move(path));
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
  descriptor_ = create_unique(folder_, path_);
  if (descriptor_ >= 0) flock(descriptor_, LOCK_EX);
  return {};
}

void CrashMarker::forgive() const {
  for (const std::string& path : survivors()) unlink(path.c_str());
}

}  // namespace tandem
