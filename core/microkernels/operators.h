#pragma once

// The tables of the micro-kernels that are compiled for each type, other than convolution's. NEON, AVX2 and portable
// C++ each have all of them. functions.h has the kernels that take their types as parameters.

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
