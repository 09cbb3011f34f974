// Quantize, Dequantize and requantizing. The Unary operator is in function.cl. Units are elements.
//
// -DIN, -DOUT  the element types
// -DWORK       the type that FUNCTION takes
// -DFUNCTION   one of those in conversions.clh

#include "conversions.clh"

kernel void unary(INPUT(input), OUTPUT(output), struct ConversionParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const VECTOR(WORK) x = READ(IN, WORK, SOURCE(IN, input) + part.start, part.count);
  WRITE(OUT, FUNCTION(x, &p), TARGET(OUT, output) + part.start, part.count);
}
