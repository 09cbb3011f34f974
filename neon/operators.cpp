#include "core/microkernels/operators_template.h"
#include "neon/operator_tables.h"
#include "neon/vectors.h"

namespace tandem::neon {

constinit const OperatorTables kOperators = operator_tables<Vectors>();

}  // namespace tandem::neon
