#pragma once

// The OpenCL programs of one device, in memory. Each is compiled, or restored from the ProgramCache, on first use.

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "cl_kernels/kernel_library.h"
#include "runtime/opencl/driver/device.h"
#include "runtime/opencl/driver/program_cache.h"

namespace tandem::opencl {

struct ProgramName {
  std::string_view kernel;
  BuildOptions options;
};

/// Builds each program once. Several threads may use it, and different programs build at the same time.
class ProgramStore {
 public:
  /// With a `cache_dir`, binaries are kept there from one process to the next.
  explicit ProgramStore(const Device& device, const std::string& cache_dir = {}, Log* log = nullptr)
      : device_(device), cache_(cache_dir, device.facts()), log_(log) {}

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
  Result<Handle<cl_program>> compile(const std::string& source, const std::string& options) const;
  Result<Handle<cl_program>> restore(std::string_view kernel, std::string_view binary,
                                     const std::string& options) const;
  /// Empty if the driver gives none.
  std::string binary_of(cl_program program) const;
  std::string log_of(cl_program program) const;

  const Device& device_;
  ProgramCache cache_;
  Log* log_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tandem::opencl
