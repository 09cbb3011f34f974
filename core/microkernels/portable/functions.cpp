#include "core/microkernels/functions_template.h"
#include "core/microkernels/portable/operator_tables.h"
#include "core/microkernels/portable/vectors.h"

namespace tandem::portable {

constinit const FunctionTables kFunctions = function_tables<Vectors>();

}  // namespace tandem::portable
