// Quantize, Dequantize and requantizing. The Unary operator is in function.cl. Units are elements.
//
// -DIN, -DOUT  the element types
// -DWORK       the type that FUNCTION takes
// -DFUNCTION   one of those in conversions.clh
// -DBYTES      if both types have 8 bits

#include "conversions.clh"
#include "sweep.clh"

kernel void unary(INPUT(input), OUTPUT(output), struct ConversionParameters p, struct Span span) {
#ifdef BYTES
  if (p.flips_sign) {
    EACH_VECTOR(at, span) {
      const int count = span.end - at;
      STORE(uchar, LOAD(uchar, SOURCE_AT(uchar, input, at), count) ^ (uchar)0x80, TARGET_AT(uchar, output, at), count);
    }
    return;
  }
#endif
  EACH_VECTOR(at, span) {
    const int count = span.end - at;
    WRITE(OUT, FUNCTION(READ(IN, WORK, SOURCE_AT(IN, input, at), count), &p), TARGET_AT(OUT, output, at), count);
  }
}
