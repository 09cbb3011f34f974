#pragma once

// An estimate of an operation's running time, which bounds how long constant folding may take at load.

#include "core/operation.h"

namespace tandem {

/// The work of an operation, estimated from its shapes, in steps that each handle one value. It should err upwards.
double steps_of(const Operation& operation);

}  // namespace tandem
