#pragma once

#include <cstdint>
#include <limits>

#include "tandem/limits.h"

namespace tandem {

/// Holds a model to its limits. Everything is counted before it is allocated.
class Budget {
 public:
  /// Refuses nothing.
  Budget() = default;
  explicit Budget(const Limits& limits) : limits_(limits) {}

  /// Counts the records of a node with so many inputs, or of a tensor. Neither counts any values.
  Status add_node(size_t inputs);
  Status add_tensor(const TensorInfo& info);
  Status spend(int64_t bytes);
  /// Whether spend() would succeed.
  Status check(int64_t bytes) const;

  int64_t bytes_left() const { return limits_.memory_bytes - spent_; }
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
