#include "core/kernels/operators_template.h"
#include "runtime/cpu/portable/operator_tables.h"
#include "runtime/cpu/portable/vectors.h"

namespace tandem::portable {

constinit const OperatorTables kOperators = operator_tables<Vectors>();

}  // namespace tandem::portable
