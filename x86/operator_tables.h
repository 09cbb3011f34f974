#pragma once

#include "core/kernels/operators.h"

namespace tandem::x86 {

extern const OperatorTables kAvx2Operators;

}  // namespace tandem::x86
