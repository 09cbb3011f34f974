#pragma once

#include "core/kernels/blend_template.h"
#include "core/kernels/fold_template.h"
#include "core/kernels/formula_template.h"
#include "core/kernels/runs_template.h"

namespace tandem {

template <class V>
consteval FunctionTables function_tables() {
  static_assert(V::kBytes <= kLaneBlock);
  return {kFunctionRows<V>, kSelectRows<V>, kFoldRows<V>, kNormalizeRows<V>, kRunsRows<V>, kBlendRows<V>};
}

}  // namespace tandem
