#pragma once

#include <memory>

#include "core/backend.h"
#include "core/microkernels/kernel_info.h"

namespace tandem {

inline constexpr int kMaxThreads = 256;

struct CpuOptions {
  /// Counting the caller; 0 follows default_thread_count() as it changes.
  int threads = 0;
  /// Masks the detected features.
  Feature allowed = Feature::all;
};

/// One for each fast core that this thread may run on now.
int default_thread_count();

Result<std::unique_ptr<Backend>> make_cpu_backend(const CpuOptions& options);

}  // namespace tandem
