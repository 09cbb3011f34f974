// Several elementwise operators in one pass over memory: a kernel that is nothing but an epilogue. Units are elements,
// and a line is a pixel. epilogue.clh has the options.

#include "epilogue.clh"

kernel void elementwise_chain(INPUT(input), RESULT_ARGUMENTS, struct EpilogueParams epilogue, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  Result values = LOAD(T, SOURCE(T, input) + part.start, part.count);
  const struct Patch patch = {part.line, part.column, 1, part.count};
  const struct Results results = RESULTS;
  write_results(&values, &patch, &results, &epilogue);
}
