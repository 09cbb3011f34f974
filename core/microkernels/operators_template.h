#pragma once

#include "core/kernels/colour_template.h"
#include "core/kernels/map_template.h"
#include "core/kernels/operators.h"
#include "core/kernels/pool_template.h"
#include "core/kernels/statistics_template.h"
#include "core/kernels/transpose_template.h"

namespace tandem {

template <class V>
consteval OperatorTables operator_tables() {
  return {kMapRows<V>, kPoolRows<V>, kSoftmaxRows<V>, kBoundsRows<V>, kTransposeRows<V>, kColourRows<V>, kFrameRows<V>};
}

}  // namespace tandem
