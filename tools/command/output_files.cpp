#include "tools/command/output_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "tools/command/npy.h"
#include "tools/command/text.h"

namespace tandem::command {
namespace {

Status cannot_write(const std::string& path, int error = errno) {
  return failure(StatusCode::unavailable, "cannot write ", path, ": ", std::generic_category().message(error));
}

/// Files and folders that are removed again, last first, unless they are kept.
class Provisional {
 public:
  Provisional() = default;
  Provisional(const Provisional&) = delete;
  Provisional& operator=(const Provisional&) = delete;
  ~Provisional() {
    for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) std::remove(path->c_str());
  }

  void add(const std::string& path) { paths_.push_back(path); }
  void keep() { paths_.clear(); }

 private:
  std::vector<std::string> paths_;
};

bool is_folder(const std::string& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode);
}

Status make_folders(const std::string& folder, Provisional& made) {
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    const std::string path = folder.substr(0, end);
    if (mkdir(path.c_str(), 0777) == 0) {
      made.add(path);
    } else if (const int error = errno; !is_folder(path)) {
      return cannot_write(path, error == EEXIST ? ENOTDIR : error);
    }
  }
  return {};
}

bool write_npy(const std::string& path, const Tensor& tensor, Provisional& made) {
  const std::string header = npy_header(tensor.info());
  std::FILE* file = std::fopen(path.c_str(), "wbx");
  if (file == nullptr) return false;
  made.add(path);
  const bool written = std::fwrite(header.data(), 1, header.size(), file) == header.size() &&
                       std::fwrite(tensor.data(), 1, tensor.info().bytes(), file) == tensor.info().bytes();
  return std::fclose(file) == 0 && written;
}

}  // namespace

Status write_outputs(const std::string& folder, std::span<const Tensor> tensors) {
  const auto final_path = [&](size_t i) { return concat(folder, "/output_", i, ".npy"); };
  const auto draft_path = [&](size_t i) { return concat(folder, "/.output_", i, ".", getpid(), ".tmp"); };
  Provisional made;
  TANDEM_TRY(make_folders(folder, made));
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string path = final_path(i);
    if (is_folder(path)) return cannot_write(path, EISDIR);
    if (!write_npy(draft_path(i), tensors[i], made)) return cannot_write(path);
  }
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string path = final_path(i);
    if (std::rename(draft_path(i).c_str(), path.c_str()) != 0) return cannot_write(path);
  }
  made.keep();
  return {};
}

Status write_text(const std::string& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return cannot_write(path);
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written ? Status() : cannot_write(path);
}

}  // namespace tandem::command
