// Several elementwise operators in one pass over memory: a kernel that is nothing but an epilogue. Units are elements,
// and a line is a pixel. epilogue.clh has the options.

#include "epilogue.clh"

kernel void elementwise_chain(INPUT(input), RESULT_ARGUMENTS, struct EpilogueParams epilogue, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  write_result(READ(T, WORK, SOURCE(T, input) + part.start, part.count), part.line, part.column, part.count, RESULTS,
               &epilogue);
}
