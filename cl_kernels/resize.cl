// Bilinear resizing, as core/ops/resize.h defines it. Units are output pixels, and a work-item computes four channels.
// A tap is a low position, a high one, and the high one's share as an integer and as a float.
//
// -DWORK         float or int
// -DQUANTIZED    for int
// -DWEIGHT_BITS  of the integer shares

#include "any_type.clh"

typedef VECTOR(WORK) Work;

INLINE Work interpolate(Work low, Work high, int4 tap, int shift) {
#ifdef QUANTIZED
  return (low * ((1 << WEIGHT_BITS) - tap.z) + high * tap.z + (1 << shift >> 1)) >> shift;
#else
  return low * (1 - as_float(tap.w)) + high * as_float(tap.w);
#endif
}

kernel void resize_bilinear(INPUT(input), INPUT(x_taps), INPUT(y_taps), OUTPUT(output), struct ResizeParameters p,
                            struct Span span) {
  const uint id = get_global_id(0);
  const uint vectors = (p.channels + LANES - 1) / LANES;
  const struct Part part = part_of(span, id / vectors, 1);
  if (part.count < 1) return;
  const int channel = id % vectors * LANES;
  const int count = p.channels - channel;
  const int image = (uint)part.line / (uint)p.output_height;
  const int4 x = SOURCE(int4, x_taps)[part.column];
  const int4 y = SOURCE(int4, y_taps)[part.line - image * p.output_height];
  const int4 at = ((image * p.input_height + y.xxyy) * p.input_width + x.xyxy) * p.channels + channel;

#define CORNER(at) READ_ANY(WORK, SOURCE(uchar, input), p.type, at, count)
  const Work upper = interpolate(CORNER(at.x), CORNER(at.y), x, p.dropped_bits);
  const Work lower = interpolate(CORNER(at.z), CORNER(at.w), x, p.dropped_bits);
  WRITE_ANY(WORK, interpolate(upper, lower, y, 2 * WEIGHT_BITS - p.dropped_bits), TARGET(uchar, output), p.type,
            part.start * p.channels + channel, count);
}
