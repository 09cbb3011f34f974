#pragma once

#include <string>
#include <vector>

#include "core/operation.h"

namespace tandem::benchmarks {

/// One operator on tensors of a fixed size.
struct Workload {
  std::string name;
  Op op;
  std::vector<TensorInfo> inputs;
  /// The first output's type and quantization, where they are not inferred.
  TensorInfo output;
  /// Whether the inputs after the first are constants.
  bool has_weights = false;
};

/// Those that memory bandwidth limits have a largest tensor of 256 MiB, far more than any cache.
std::vector<Workload> workloads();

}  // namespace tandem::benchmarks
