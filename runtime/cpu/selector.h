#pragma once

// Choosing a row from the selector tables, and what each family of operators gives the CPU backend.

#include <memory>
#include <variant>
#include <vector>

#include "core/backend.h"
#include "core/microkernels/kernel_info.h"
#include "runtime/cpu/cpu_features.h"
#include "runtime/cpu/thread_pool.h"

// These keep their arguments only in builds for the named processors, so that a list of tables reads as a list.
#if defined(__aarch64__)
#define TANDEM_ON_AARCH64(...) __VA_ARGS__,
#define TANDEM_UNLESS_AARCH64(...)
#else
#define TANDEM_ON_AARCH64(...)
#define TANDEM_UNLESS_AARCH64(...) __VA_ARGS__,
#endif
#if defined(__aarch64__) || defined(__arm__)
#define TANDEM_ON_ARM(...) __VA_ARGS__,
#else
#define TANDEM_ON_ARM(...)
#endif
#if defined(__x86_64__)
#define TANDEM_ON_X86(...) __VA_ARGS__,
#else
#define TANDEM_ON_X86(...)
#endif

namespace tandem {

/// Walks tables in order. The first match wins, unless an earlier choice was asked to be passed over.
class Selector {
 public:
  Selector(Feature features, int choice) : features_(features), to_pass_(choice) {}

  /// The chosen row among those that this processor can run and `matches` accepts, or null. A later call continues the
  /// same count, so a family can try several kinds of kernel in turn.
  template <class Row, size_t kCount>
  const Row* find(const Table<Row>* const (&tables)[kCount], const auto& matches) {
    for (const Table<Row>* table : tables) {
      for (const Row& row : std::span(table->rows, table->size)) {
        if (includes(features_, row.needs) && matches(row) && to_pass_-- == 0) return &row;
      }
    }
    return nullptr;
  }

 private:
  Feature features_;
  int to_pass_;
};

using RowList = std::vector<const KernelInfo*>;

template <class Row, size_t kCount>
void append_rows(const Table<Row>* const (&tables)[kCount], RowList& rows) {
  for (const Table<Row>* table : tables) {
    for (const Row& row : std::span(table->rows, table->size)) rows.push_back(&row);
  }
}

struct Choice {
  /// Null if there is none.
  const KernelInfo* row = nullptr;
  Result<std::unique_ptr<PackedKernel>> (*pack)(Chain group, const KernelInfo& row, ThreadPool& pool) = nullptr;
  /// The operations fused.
  int length = 1;
  /// Whether the planned kernel has compute_strip(), and so may be the first stage of runtime/cpu/layer_fusion.h.
  bool leads_strips = false;
};

/// One family of operators on the CPU.
struct CpuOperator {
  bool (*handles)(const Op& op);
  Choice (*choose)(Chain chain, Selector& selector);
  void (*list_rows)(RowList& rows);
};

template <class... Kinds>
bool is_one_of(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

/// The Choice::pack of a kernel that has no constants to rearrange, and is constructed as Kernel(group, row, pool).
template <class Kernel, class Row>
Result<std::unique_ptr<PackedKernel>> pack_nothing(Chain /*group*/, const KernelInfo& row, ThreadPool& pool) {
  class Packed final : public PackedKernel {
   public:
    Packed(const Row& chosen, ThreadPool& threads) : row_(chosen), pool_(threads) {}
    Result<std::unique_ptr<PlannedKernel>> plan(Chain group) const override {
      return std::make_unique<Kernel>(group, row_, pool_);
    }

   private:
    const Row& row_;
    ThreadPool& pool_;
  };
  return std::make_unique<Packed>(static_cast<const Row&>(row), pool);
}

}  // namespace tandem
