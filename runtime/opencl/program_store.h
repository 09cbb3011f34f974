#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "cl_kernels/kernel_library.h"
#include "runtime/opencl/device.h"

namespace tandem::opencl {

/// Builds each program once. Several threads may use it, and different programs build at the same time.
class ProgramStore {
 public:
  explicit ProgramStore(const Device& device) : device_(device) {}

  /// The program of a library kernel, which lasts as long as the store. A failure gives the kernel, its options and the
  /// compiler's log, and is not remembered.
  Result<cl_program> program(std::string_view kernel, const BuildOptions& options);

 private:
  struct Entry {
    std::mutex building;
    Handle<cl_program> program;
  };

  Result<Handle<cl_program>> build(std::string_view kernel, const std::string& options) const;
  std::string log_of(cl_program program) const;

  const Device& device_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tandem::opencl
