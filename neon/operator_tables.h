#pragma once

#include "core/microkernels/functions.h"
#include "core/microkernels/operators.h"

namespace tandem::neon {

extern const FunctionTables kFunctions;
extern const OperatorTables kOperators;
extern const Table<MapKernel> kSumMaps;

// On AArch64 only.
extern const Table<MapKernel> kFp16Maps;
extern const Table<PoolKernel> kFp16Pools;
extern const Table<MapKernel> kSveMaps;
extern const Table<MapKernel> kSve2Maps;

}  // namespace tandem::neon
