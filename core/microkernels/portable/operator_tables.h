#pragma once

#include "core/microkernels/functions.h"
#include "core/microkernels/operators.h"

namespace tandem::portable {

extern const FunctionTables kFunctions;
extern const OperatorTables kOperators;

}  // namespace tandem::portable
