#pragma once

// The scheduler's measurements on disk. docs/internals/scheduling.md gives the format. With no folder, nothing is read
// or written.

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
  void erase(uint64_t key);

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
  /// The keys that have been set or erased since the last save.
  std::vector<uint64_t> unsaved_;
};

}  // namespace tandem
