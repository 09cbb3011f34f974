#include "graph/file_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "core/memory.h"
#include "runtime/files.h"

namespace tandem {

Result<FileBytes> map_descriptor(int descriptor, int64_t offset, int64_t length) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0) return system_failure();
  if (!S_ISREG(facts.st_mode))
    return invalid(S_ISDIR(facts.st_mode) ? "is a folder, not a file" : "is not a regular file");
  const int64_t end = facts.st_size;
  if (offset < 0 || offset > end || length < -1 || length > end - offset) {
    return invalid("an offset of ", offset, " and a length of ", length, " do not fit the file's ", end, " bytes");
  }
  if (length == -1) length = end - offset;
  if (length == 0) return FileBytes();
  // A mapping starts on a page.
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  if (!std::in_range<ptrdiff_t>(lead + length)) return unsupported("the file is too large to map");
  const auto size = static_cast<size_t>(lead + length);
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, offset - lead);
  if (address == MAP_FAILED) return system_failure();  // NOLINT(performance-no-int-to-ptr): POSIX's constant
  return FileBytes{{static_cast<const std::byte*>(address) + lead, static_cast<size_t>(length)},
                   std::shared_ptr<void>(address, [size](void* mapping) { munmap(mapping, size); })};
}

Result<FileBytes> map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return within(system_failure(), path);
  const auto close_file = [](const int* opened) { close(*opened); };
  const std::unique_ptr<const int, decltype(close_file)> closer(&descriptor, close_file);
  Result<FileBytes> file = map_descriptor(descriptor);
  if (!file.ok()) return within(file.status(), path);
  return file;
}

Result<FileBytes> hold_bytes(std::span<const std::byte> bytes, std::shared_ptr<const void> owner, size_t alignment) {
  if (owner && !bytes.empty() && reinterpret_cast<uintptr_t>(bytes.data()) % alignment == 0) {
    return FileBytes{bytes, std::move(owner)};
  }
  TANDEM_ASSIGN(AlignedBytes copy, allocate_bytes(bytes.size()));
  std::ranges::copy(bytes, copy.get());
  const std::span<const std::byte> copied(copy.get(), bytes.size());
  return FileBytes{copied, std::move(copy)};
}

}  // namespace tandem
