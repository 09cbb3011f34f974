#pragma once

// The kernels that are written once over the vector layer, and that every baseline instruction set has in full.

#include "core/microkernels/colour.h"
#include "core/microkernels/elementwise.h"
#include "core/microkernels/min_max.h"
#include "core/microkernels/pool.h"
#include "core/microkernels/softmax.h"
#include "core/microkernels/transpose.h"

namespace tandem {

struct OperatorTables {
  Table<ElementwiseKernel> elementwise;
  Table<PoolKernel> pools;
  Table<SoftmaxKernel> softmaxes;
  Table<MinMaxKernel> min_maxes;
  Table<TransposeKernel> transposes;
  Table<ColourKernel> colours;
  Table<FrameKernel> frames;
};

}  // namespace tandem
