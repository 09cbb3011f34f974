// Elementwise operators of one input. Units are elements.
//
// -DIN, -DOUT  the element types
// -DWORK       the type that FUNCTION takes
// -DFUNCTION   one of the functions below

#include "quantization.clh"

// A correctly rounded x / scale, which OpenCL's division is not. Each step corrects the quotient by its exact
// remainder.
INLINE floatn divide_by_scale(floatn x, const struct ConversionParameters* p) {
  floatn quotient = x * p->inverse_scale;
  UNROLL for (int step = 0; step < 2; ++step) {
    quotient = fma(fma(quotient, (floatn)(-p->scale), x), (floatn)p->inverse_scale, quotient);
  }
  return quotient;
}

INLINE intn quantize(floatn x, const struct ConversionParameters* p) {
  // Values this far out saturate anyway, and bounding them keeps infinities out of the division.
  const float far = 0x1p20f * p->scale;
  const floatn near = isnan(x) ? (floatn)0 : clamp(x * p->prescale, -far, far);
  return CLAMPED(int, CONVERT(int, round(divide_by_scale(near, p))) + p->stage.output_zero, p->stage.low,
                 p->stage.high);
}

INLINE intn requantize(intn x, const struct ConversionParameters* p) { return requantized(x, p->stage); }

INLINE floatn dequantize(floatn x, const struct ConversionParameters* p) {
  return (x - (float)p->stage.input_zero) * p->scale;
}

kernel void unary(INPUT(input), OUTPUT(output), struct ConversionParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const VECTOR(WORK) x = READ(IN, WORK, SOURCE(IN, input) + part.start, part.count);
  WRITE(OUT, FUNCTION(x, &p), TARGET(OUT, output) + part.start, part.count);
}
