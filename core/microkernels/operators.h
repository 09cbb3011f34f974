#pragma once

// The kernels that are written once over the vector layer, and that every baseline instruction set has in full.

#include "core/kernels/colour.h"
#include "core/kernels/map.h"
#include "core/kernels/pool.h"
#include "core/kernels/statistics.h"
#include "core/kernels/transpose.h"

namespace tandem {

struct OperatorTables {
  Table<MapKernel> maps;
  Table<PoolKernel> pools;
  Table<SoftmaxKernel> softmaxes;
  Table<BoundsKernel> bounds;
  Table<TransposeKernel> transposes;
  Table<ColourKernel> colours;
  Table<FrameKernel> frames;
};

}  // namespace tandem
