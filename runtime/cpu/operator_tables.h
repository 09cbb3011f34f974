#pragma once

#include "core/microkernels/portable/operator_tables.h"
#include "neon/operator_tables.h"
#include "runtime/cpu/operators.h"
#include "x86/operator_tables.h"

/// One member of every OperatorTables in this build, best first.
#define TANDEM_TABLES_OF(member)          \
  TANDEM_ON_ARM(&neon::kOperators.member) \
  TANDEM_ON_X86(&x86::kAvx2Operators.member) TANDEM_UNLESS_AARCH64(&portable::kOperators.member)
/// The same, of every FunctionTables.
#define TANDEM_FUNCTION_TABLES_OF(member) \
  TANDEM_ON_ARM(&neon::kFunctions.member) \
  TANDEM_ON_X86(&x86::kAvx2Functions.member) TANDEM_UNLESS_AARCH64(&portable::kFunctions.member)
