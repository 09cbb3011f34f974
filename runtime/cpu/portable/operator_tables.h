#pragma once

#include "core/kernels/operators.h"

namespace tandem::portable {

extern const OperatorTables kOperators;

}  // namespace tandem::portable
