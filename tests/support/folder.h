#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

namespace tandem::test {

/// The name of a folder that does not exist yet, and is removed with all that it holds.
struct TemporaryFolder {
  TemporaryFolder() = default;
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  static inline int count = 0;
  const std::string path =
      std::filesystem::temp_directory_path() / ("tandem-" + std::to_string(getpid()) + " é " + std::to_string(count++));
};

}  // namespace tandem::test
