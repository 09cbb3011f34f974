#pragma once

#include "core/kernels/functions.h"
#include "core/kernels/operators.h"

namespace tandem::portable {

extern const FunctionTables kFunctions;
extern const OperatorTables kOperators;

}  // namespace tandem::portable
