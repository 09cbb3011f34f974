#include "core/errors.h"
#include "graph/tflite/importer.h"
#include "runtime/boundary.h"
#include "runtime/os/mapped_file.h"
#include "tandem/inspection.h"

namespace tandem {

Result<FileReport> inspect_file(const std::string& path, std::string_view signature) {
  return without_exceptions([&]() -> Result<FileReport> {
    TANDEM_ASSIGN(const FileBytes file, map_file(path));
    Result<FileReport> report = tflite::read_interface(file, signature);
    if (!report.ok()) return within(report.status(), path);
    return report;
  });
}

Result<FileReport> inspect_file(std::span<const std::byte> bytes, std::string_view signature) {
  return without_exceptions([&]() -> Result<FileReport> {
    // The bytes outlive this call, so any owner will do to spare the copy.
    TANDEM_ASSIGN(const FileBytes file, hold_bytes(bytes, std::make_shared<char>(), kFileAlignment));
    return tflite::read_interface(file, signature);
  });
}

}  // namespace tandem
