#include "graph/ir/work.h"

#include "core/ops/definition.h"

namespace tandem {

double steps_of(const Operation& operation) {
  double steps = 0;
  for (const TensorInfo& output : operation.outputs) steps += element_count(output);
  if (steps == 0) return 0;
  const OpTraits traits = op_traits(*operation.op);
  const bool reads_subset = traits.reads == ReadPattern::subset || traits.reads == ReadPattern::table_lookup;
  for (const Operand& input : operation.inputs.subspan(reads_subset ? 1 : 0)) steps += element_count(input.info);
  return steps + traits.extra_cost(operation).steps;
}

}  // namespace tandem
