#pragma once

// The single operators, at fixed sizes, that tandem_benchmarks times.

#include <string>
#include <vector>

#include "core/operation.h"
#include "core/tensor_info.h"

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

/// Quantized, unless the type is a float.
inline TensorInfo scaled(DataType type, const Shape& shape = {}, float scale = 0.05F) {
  if (is_float(type)) return {type, shape};
  return {type, shape, {scale, type == DataType::u8 ? 120 : 0}};
}

/// Those that memory bandwidth limits have a largest tensor of 256 MiB, far more than any cache.
std::vector<Workload> workloads();
/// Small tensors with one axis far longer or shorter than is usual, where a kernel can lose its vectors or its
/// parallelism.
std::vector<Workload> lopsided_workloads();

}  // namespace tandem::benchmarks
