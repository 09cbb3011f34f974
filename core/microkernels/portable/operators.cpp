#include "core/microkernels/operators_template.h"
#include "core/microkernels/portable/operator_tables.h"
#include "core/microkernels/portable/vectors.h"

namespace tandem::portable {

constinit const OperatorTables kOperators = operator_tables<Vectors>();

}  // namespace tandem::portable
