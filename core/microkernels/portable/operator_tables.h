#pragma once

// The micro-kernels other than convolution's, in portable C++. AArch64 builds leave them out.

#include "core/microkernels/functions.h"
#include "core/microkernels/operators.h"

namespace tandem::portable {

extern const FunctionTables kFunctions;
extern const OperatorTables kOperators;

}  // namespace tandem::portable
