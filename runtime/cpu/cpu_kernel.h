#pragma once

// The base of every planned CPU kernel. It turns Bindings into addresses, and divides the rows of a run into tasks for
// the thread pool. A derived class describes its work in its constructor, and overrides compute().

#include <memory>
#include <vector>

#include "core/backend.h"
#include "runtime/cpu/index_range.h"
#include "runtime/cpu/thread_pool.h"

namespace tandem {

/// How a kernel's work can be divided, along two dimensions. Each output row is a number of units, such as pixels or
/// elements. Each unit is a number of slices, such as blocks of channels. A task is a range of units by a range of
/// slices.
struct Work {
  int64_t units_per_row = 1;
  /// Each task starts a multiple of this many units after the run's first, so that tiles are not cut.
  int64_t granule = 1;
  int64_t slices = 1;
  /// Gives each thread its own slices rather than its own units. That is faster when the weights outweigh the input.
  bool slices_first = false;
  /// Roughly, the cycles that one unit takes. Jobs too small to be worth sharing stay on the caller.
  double unit_cycles = 1;
  /// Bytes of scratch memory: for all threads together, and for each thread.
  size_t shared_scratch = 0;
  size_t thread_scratch = 0;
};

/// One call of compute().
struct Task {
  /// Counted from the start of the output, whichever rows are being run.
  IndexRange units;
  IndexRange slices;
  /// Work::thread_scratch bytes that no other running task has.
  std::byte* scratch = nullptr;
};

/// One call of compute_fused(): a few whole rows of a layer that runs inside runtime/cpu/layer_fusion.h.
struct FusedRows {
  RowRange rows;
  /// If not null, the previous layer's results, to be read in place of the input numbered `chained_input`.
  const std::byte* source = nullptr;
  int chained_input = 0;
  /// If 0, `source` starts at the first of `rows`. Otherwise it is a ring buffer that has input row r at r % ring_rows.
  int64_t ring_rows = 0;
  /// Where to write the first of `rows`, in place of the output.
  std::byte* target = nullptr;
  std::byte* scratch = nullptr;
};

class CpuKernel : public PlannedKernel {
 public:
  size_t scratch_bytes() const final;
  Status run(Stream& stream, const Bindings& bindings, RowRange rows) final;
  /// Stops keeping a constant that is read only in its packed form.
  void release_constant(size_t index) { constants_[index] = nullptr; }

  // The parts of run(), for layer fusion, which runs several kernels as one.

  const Work& work() const { return work_; }
  void bind(const Bindings& bindings);
  /// Runs once for each run, on the calling thread, before any task.
  virtual Status prepare(RowRange /*rows*/) { return {}; }
  /// Computes the rows on the calling thread. Only the kernels that layer fusion accepts override it.
  virtual void compute_fused(const FusedRows& /*fused*/) const {}

 protected:
  CpuKernel(Chain group, ThreadPool& pool);

  /// Called on several threads at once, with tasks that do not overlap.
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
