#pragma once

// What the scheduler keeps on disk. docs/scheduling.md gives the formats. With no folder, nothing is read or written.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tandem/status.h"

namespace tandem {

/// Measurements by fingerprint, for one ContextState::identity().
class CostFile {
 public:
  using Numbers = std::vector<int64_t>;

  CostFile(const std::string& folder, const std::string& identity);

  /// A failure says why the file is ignored. Having none is no failure.
  Status load();
  /// Replaces the file atomically, keeping what others have stored in it meanwhile. One that cannot be read, or is of
  /// a later format, is left as it is.
  Status save();

  /// Null unless there is an entry of that many numbers.
  const Numbers* find(uint64_t key, size_t count) const;
  void set(uint64_t key, Numbers numbers);

 private:
  using Entries = std::map<uint64_t, Numbers>;

  /// Fails as invalid if the file is damaged.
  Result<Entries> read() const;
  Status write() const;

  /// Empty if nothing is kept.
  std::string folder_;
  std::string path_;
  std::string header_;
  Entries entries_;
  /// The keys that have been set since the last save.
  std::vector<uint64_t> unsaved_;
};

/// A file that exists, locked, while a driver is tried. One that nobody has locked is what a crash left behind. It
/// counts for a week, since the driver may be updated, and since a process that was merely killed leaves one too.
class CrashMarker {
 public:
  explicit CrashMarker(std::string folder) : folder_(std::move(folder)) {}
  CrashMarker(const CrashMarker&) = delete;
  CrashMarker& operator=(const CrashMarker&) = delete;
  ~CrashMarker();

  /// Writes the marker, or fails if the driver has crashed too often to be tried again.
  Status place();
  /// Forgets earlier crashes, now that the driver has been seen to work.
  void forgive() const;

 private:
  std::vector<std::string> survivors() const;

  std::string folder_;
  std::string path_;
  int descriptor_ = -1;
};

}  // namespace tandem
