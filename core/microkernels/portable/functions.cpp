#include "core/kernels/functions_template.h"
#include "runtime/cpu/portable/operator_tables.h"
#include "runtime/cpu/portable/vectors.h"

namespace tandem::portable {

constinit const FunctionTables kFunctions = function_tables<Vectors>();

}  // namespace tandem::portable
