#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "cl_kernels/kernel_library.h"
#include "runtime/opencl/device.h"

namespace tandem::opencl {

struct ProgramName {
  std::string_view kernel;
  BuildOptions options;
};

/// Builds each program once. Several threads may use it, and different programs build at the same time.
class ProgramStore {
 public:
  explicit ProgramStore(const Device& device) : device_(device) {}

  /// The program of a library kernel, which lasts as long as the store. A failure gives the kernel, its options and the
  /// compiler's log, and is not remembered.
  Result<cl_program> program(std::string_view kernel, const BuildOptions& options);
  /// Builds those that are missing on a few threads, and waits for them. Failures are left for program() to report.
  void prefetch(std::span<const ProgramName> names);

 private:
  struct Entry {
    std::mutex building;
    Handle<cl_program> program;
    std::atomic<bool> built = false;
  };

  Entry& entry_of(std::string_view kernel, const BuildOptions& options);
  Result<Handle<cl_program>> build(std::string_view kernel, const std::string& options) const;
  std::string log_of(cl_program program) const;

  const Device& device_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tandem::opencl
