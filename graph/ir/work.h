#pragma once

#include "core/operation.h"

namespace tandem {

/// Roughly how much computing an operation takes, told from its shapes, in steps that each handle one value. It is
/// meant to err upwards.
double steps_of(const Operation& operation);

}  // namespace tandem
