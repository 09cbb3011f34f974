#pragma once

#include <span>

#include "graph/tflite/schema_generated.h"
#include "tandem/tensor.h"

namespace tandem::tflite {

/// The dense constant that `stored` and its untrusted description stand for. What is left out is zero bytes.
Result<Operand> densify(const TensorInfo& info, const SparsityEntry& sparsity, std::span<const std::byte> stored);

}  // namespace tandem::tflite
