#pragma once

// Keeps compiled OpenCL programs on disk, one to a file, so that a later process need not compile them.
// docs/internals/mali.md gives the format.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/opencl/opencl_backend.h"

namespace tandem::opencl {

/// Any number of threads and processes may use one folder. What cannot be read or written is simply not cached.
class ProgramCache {
 public:
  static constexpr uint64_t kDefaultCapacity = uint64_t{32} << 20;

  /// With no folder, nothing is kept.
  ProgramCache(const std::string& cache_dir, const DeviceFacts& device, uint64_t capacity = kDefaultCapacity);

  bool keeps_anything() const { return !folder_.empty(); }

  /// The text that identifies a binary: a hash of the source, the device and its driver, and the build options.
  std::string key_of(std::string_view source, std::string_view options) const;
  std::string path_of(std::string_view key) const;

  /// An intact binary that was stored under this very key. Finding one counts as a use.
  std::optional<std::string> find(std::string_view key) const;
  /// Replaces any earlier one, then removes the least recently used until the rest fit the capacity.
  void store(std::string_view key, std::string_view binary) const;

 private:
  void trim() const;

  std::string folder_;
  std::string device_;
  uint64_t capacity_;
};

}  // namespace tandem::opencl
