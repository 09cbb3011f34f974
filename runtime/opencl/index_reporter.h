#pragma once

#include "cl_kernels/parameters.h"
#include "runtime/opencl/driver/stream.h"

namespace tandem::opencl {

/// Carries a kernel's IndexReport to the host. Its download is queued behind the kernel, so whichever wait ends the
/// run covers it too. It must stay where it is while work is pending.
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
