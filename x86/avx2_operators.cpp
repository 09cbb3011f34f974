#include "core/microkernels/operators_template.h"
#include "x86/avx2_vectors.h"
#include "x86/operator_tables.h"

namespace tandem::x86 {

constinit const OperatorTables kAvx2Operators = operator_tables<Avx2Vectors>();

}  // namespace tandem::x86
