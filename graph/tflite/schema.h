#pragma once

// The code that flatc generates from schema.fbs. Include this, never the generated header itself.

// The C libraries of Android and musl define ARG_MAX, which is also an operator's name. Their header is included first,
// so that its guard keeps the macro from coming back.
#include <climits>
#undef ARG_MAX

#include "graph/tflite/schema_generated.h"
