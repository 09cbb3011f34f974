#include "tools/command/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "tools/command/text.h"

namespace tandem::command {
namespace {

Status last_system_error() { return {StatusCode::unavailable, std::generic_category().message(errno)}; }

Result<InputFile> map_whole(int descriptor) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0) return last_system_error();
  if (!S_ISREG(facts.st_mode))
    return invalid(S_ISDIR(facts.st_mode) ? "is a folder, not a file" : "is not a regular file");
  if (!std::in_range<ptrdiff_t>(facts.st_size)) return unsupported("the file is too large to map");
  const auto size = static_cast<size_t>(facts.st_size);
  if (size == 0) return InputFile();
  void* const address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return last_system_error();  // NOLINT(performance-no-int-to-ptr): POSIX's constant
  return InputFile{{static_cast<const char*>(address), size},
                   {address, [size](void* mapped) { munmap(mapped, size); }}};
}

}  // namespace

Result<InputFile> open_input_file(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return within(last_system_error(), path);
  Result<InputFile> file = map_whole(descriptor);
  close(descriptor);
  if (!file.ok()) return within(file.status(), path);
  return file;
}

}  // namespace tandem::command
