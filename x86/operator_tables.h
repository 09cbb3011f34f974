#pragma once

#include "core/kernels/functions.h"
#include "core/kernels/operators.h"

namespace tandem::x86 {

extern const FunctionTables kAvx2Functions;
extern const OperatorTables kAvx2Operators;
extern const Table<MapKernel> kAvx512Maps;

}  // namespace tandem::x86
