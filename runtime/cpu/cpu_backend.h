#pragma once

// The entry to the CPU backend, which runs micro-kernels on a thread pool. docs/internals/cpu.md describes it.

#include <memory>

#include "core/backend.h"
#include "core/microkernels/kernel_info.h"

namespace tandem {

inline constexpr int kMaxThreads = 256;

struct CpuOptions {
  /// How many threads compute, counting the caller. With 0 it is default_thread_count(), and changes when that does.
  int threads = 0;
  /// The instruction-set extensions that may be used, if the processor has them.
  Feature allowed = Feature::all;
};

/// One for each fast core that this thread may run on now.
int default_thread_count();

Result<std::unique_ptr<Backend>> make_cpu_backend(const CpuOptions& options);

}  // namespace tandem
