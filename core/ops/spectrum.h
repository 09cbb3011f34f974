#pragma once

// RealFft2D and ComplexAbs. Each has one row.

#include "core/ops/schema.h"

namespace tandem {

inline OpSchema schema_of(const RealFft2D& /*op*/) { return {"RFFT2D"}; }
inline OpSchema schema_of(const ComplexAbs& /*op*/) { return {"COMPLEX_ABS"}; }

Status infer(const RealFft2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const ComplexAbs& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

inline int64_t rows_of(const RealFft2D& /*op*/, const Operation& /*operation*/) { return 1; }
inline int64_t rows_of(const ComplexAbs& /*op*/, const Operation& /*operation*/) { return 1; }

}  // namespace tandem
