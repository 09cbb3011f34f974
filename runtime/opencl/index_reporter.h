#pragma once

// Brings the report of an out-of-range index from a Gather kernel to the host, without an extra wait.

#include "cl_kernels/parameters.h"
#include "runtime/opencl/driver/stream.h"

namespace tandem::opencl {

/// The download of the IndexReport is queued behind the kernel, so the wait that ends the run covers it too. It writes
/// into this object, which must therefore not move while work is pending.
class IndexReporter {
 public:
  explicit IndexReporter(Handle<cl_mem> buffer) : buffer_(std::move(buffer)) {}

  Status before_launches(Queue& queue);
  Status after_launches(Queue& queue);
  /// As PlannedKernel::check_indices().
  Status check();

 private:
  Handle<cl_mem> buffer_;
  IndexReport report_{};
  /// Whether the buffer is known to report nothing, as it does after a good run, so that the next need not clear it.
  bool is_clear_ = false;
};

}  // namespace tandem::opencl
