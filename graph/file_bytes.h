#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "tandem/status.h"

namespace tandem {

/// A file's contents, which last as long as any copy of `owner`.
struct FileBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

inline std::string_view text_of(const FileBytes& file) {
  return {reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()};
}

/// Maps part of a regular file for reading, or with a `length` of -1 all from `offset` on.
Result<FileBytes> map_descriptor(int descriptor, int64_t offset = 0, int64_t length = -1);

/// Maps a regular file for reading. A failure names the path.
Result<FileBytes> map_file(const std::string& path);

/// Shares `bytes` if they have an owner and are aligned, and otherwise copies them.
Result<FileBytes> hold_bytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, size_t alignment);

}  // namespace tandem
