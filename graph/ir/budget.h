#pragma once

// Enforces a model's Limits while it loads, so that a hostile or oversized file is refused before its memory is
// allocated.

#include <cstdint>
#include <limits>

#include "tandem/limits.h"

namespace tandem {

/// A running count of a model's nodes and bytes. Callers count each thing before they allocate it, and a call fails if
/// it would pass a limit.
class Budget {
 public:
  /// Refuses nothing.
  Budget() = default;
  explicit Budget(const Limits& limits) : limits_(limits) {}

  /// These count the memory of a node's or a tensor's own record. A tensor's values are counted apart, with spend().
  Status add_node(size_t inputs);
  Status add_tensor(const TensorInfo& info);
  Status spend(int64_t bytes);
  /// Whether spend() would succeed.
  Status check(int64_t bytes) const;

  int64_t bytes_left() const { return limits_.memory_bytes - spent_; }
  /// Whether any call that counts has failed.
  bool has_refused() const { return has_refused_; }

 private:
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  Status noted(Status status);

  Limits limits_{kNoLimit, kNoLimit, kNoLimit, kNoLimit};
  int64_t nodes_ = 0;
  int64_t spent_ = 0;
  bool has_refused_ = false;
};

Status validate(const Limits& limits);

}  // namespace tandem
