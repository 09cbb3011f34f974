#pragma once

#include "core/microkernels/colour_template.h"
#include "core/microkernels/elementwise_template.h"
#include "core/microkernels/operators.h"
#include "core/microkernels/pool_template.h"
#include "core/microkernels/softmax_template.h"
#include "core/microkernels/transpose_template.h"

namespace tandem {

template <class V>
consteval OperatorTables operator_tables() {
  return {kMapRows<V>, kPoolRows<V>, kSoftmaxRows<V>, kBoundsRows<V>, kTransposeRows<V>, kColourRows<V>, kFrameRows<V>};
}

}  // namespace tandem
