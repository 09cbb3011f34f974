#pragma once

// The base of every planned CPU kernel: it turns bindings into addresses, and a window into tasks for the threads.

#include <memory>
#include <vector>

#include "core/backend.h"
#include "runtime/cpu/index_range.h"
#include "runtime/cpu/thread_pool.h"

namespace tandem {

/// How a kernel's work divides. A row is made of units, such as pixels or elements, and every unit of the same slices,
/// such as blocks of channels.
struct Work {
  int64_t units_per_row = 1;
  /// Tasks start a multiple of this many units into the window.
  int64_t granule = 1;
  int64_t slices = 1;
  /// Divides the slices before the units, for when each slice has much data of its own.
  bool slices_first = false;
  /// Roughly, the cycles that one unit takes. Jobs too small to be worth sharing stay on the caller.
  double unit_cycles = 1;
  size_t shared_scratch = 0;
  size_t thread_scratch = 0;
};

struct Task {
  /// Counted from the start of the output, not of the window.
  IndexRange units;
  IndexRange slices;
  /// Work::thread_scratch bytes that no other running task has.
  std::byte* scratch = nullptr;
};

/// A few whole rows of one stage of runtime/cpu/layer_fusion.h.
struct FusedRows {
  RowRange rows;
  /// If not null, stands for the input of this index, from the first of those rows...
  const std::byte* source = nullptr;
  int chained_input = 0;
  /// ...or unless this is 0, with each row of it at its index modulo this.
  int64_t ring_rows = 0;
  /// Takes the rows, in place of the output.
  std::byte* target = nullptr;
  std::byte* scratch = nullptr;
};

class CpuKernel : public PlannedKernel {
 public:
  size_t scratch_bytes() const final;
  Status run(Stream& stream, const Bindings& bindings, RowRange rows) final;
  /// Stops keeping a constant that is read only in its packed form.
  void release_constant(size_t index) { constants_[index] = nullptr; }

  // The parts of run(), for a kernel that runs others.

  const Work& work() const { return work_; }
  void bind(const Bindings& bindings);
  /// Runs on the caller before any task.
  virtual Status prepare(RowRange /*rows*/) { return {}; }
  /// Only the kernels that can be a stage have it.
  virtual void compute_fused(const FusedRows& /*fused*/) const {}

 protected:
  CpuKernel(Chain group, ThreadPool& pool);

  virtual void compute(const Task& task) const = 0;

  // The tensors of the run in progress, indexed as in Bindings but with the constants filled in.

  template <class T = std::byte>
  const T* input(size_t index = 0) const {
    return static_cast<const T*>(inputs_[index]);
  }
  template <class T = std::byte>
  T* output(size_t index = 0) const {
    return static_cast<T*>(outputs_[index]);
  }
  const Bindings& bindings() const { return *bindings_; }
  std::byte* shared_scratch() const { return scratch_; }

  std::byte* thread_scratch(int thread) const;
  /// How many threads have scratch.
  int most_threads() const { return pool_.most_threads(); }

  /// For the derived constructor to fill in.
  Work work_;

 private:
  /// How a run's units and slices make tasks.
  struct Job {
    const CpuKernel* kernel = nullptr;
    IndexRange units;
    int unit_parts = 0, slice_parts = 0;

    void operator()(int begin, int end, int thread) const;
    bool operator==(const Job&) const = default;
  };

  ThreadPool& pool_;
  Job job_;
  std::vector<std::shared_ptr<const void>> constants_;
  std::vector<const void*> inputs_;
  std::vector<void*> outputs_;
  const Bindings* bindings_ = nullptr;
  std::byte* scratch_ = nullptr;
};

}  // namespace tandem
