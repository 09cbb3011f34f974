// Several elementwise operators in one pass over memory: a kernel that is nothing but an epilogue. Units are pixels,
// and a work-item computes one patch. epilogue.clh has the options.

#include "epilogue.clh"

kernel void elementwise_chain(INPUT(input), RESULT_ARGUMENTS, struct EpilogueParams epilogue, struct Span span) {
  const struct Part part = own_part(&span, RESULT_PIXELS);
  const int channel = own_item() * LANES;
  const struct Patch patch = {part.start, channel, part.count, min(epilogue.channels - channel, LANES)};
  if (patch.pixels < 1 || patch.count < 1) return;
  Result values[RESULT_PIXELS];
  read_dense_patch(values, input_memory, input_offset, epilogue.channels, &patch);
  const struct Results results = RESULTS;
  write_results(values, &patch, &results, &epilogue);
}
