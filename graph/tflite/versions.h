#pragma once

#include <cstdint>

#include "graph/tflite/schema.h"

namespace tandem::tflite {

/// A converter raises an operator's version when a reader that knew only earlier ones would misread it.
bool is_known_version(BuiltinOperator code, int32_t version);

}  // namespace tandem::tflite
