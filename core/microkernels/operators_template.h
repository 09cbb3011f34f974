#pragma once

// Instantiates every micro-kernel of operators.h for a vector layer V.

#include "core/microkernels/colour_template.h"
#include "core/microkernels/elementwise_template.h"
#include "core/microkernels/min_max_template.h"
#include "core/microkernels/operators.h"
#include "core/microkernels/pool_template.h"
#include "core/microkernels/softmax_template.h"
#include "core/microkernels/transpose_template.h"

namespace tandem {

template <class V>
consteval OperatorTables operator_tables() {
  return {kElementwiseKernels<V>, kPoolKernels<V>,   kSoftmaxKernels<V>, kMinMaxKernels<V>,
          kTransposeKernels<V>,   kColourKernels<V>, kFrameKernels<V>};
}

}  // namespace tandem
