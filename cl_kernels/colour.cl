// ConvertColour and PrepareFrame, which read NV12 and NV21 camera frames. core/ops/colour.h defines their arithmetic,
// and the host passes its constants as COLOUR_BITS, WEIGHT_BITS and BLEND_BITS.

#include "quantization.clh"

struct Rgb {
  intn red, green, blue;
};

// `first` and `second` are the two bytes of each pixel's chroma pair.
INLINE struct Rgb to_rgb(intn luma, intn first, intn second, const struct Colours* k) {
  const intn y = (luma - k->black) * k->luma + (1 << (COLOUR_BITS - 1));
  const intn u = (k->u_index == 0 ? first : second) - 128;
  const intn v = (k->u_index == 0 ? second : first) - 128;
  const struct Rgb rgb = {CLAMPED(int, (y + k->red_v * v) >> COLOUR_BITS, 0, 255),
                          CLAMPED(int, (y + k->green_u * u + k->green_v * v) >> COLOUR_BITS, 0, 255),
                          CLAMPED(int, (y + k->blue_u * u) >> COLOUR_BITS, 0, 255)};
  return rgb;
}

#ifdef KERNEL_convert_colour
// Units are pixels, of which a work-item takes LANES = 8. -DCHANNELS is 3 or 4 for packed RGB, and 1 for YUV planes.
kernel void convert_colour(INPUT(luma), INPUT(chroma), OUTPUT(output),
#if CHANNELS == 1
                           OUTPUT(u_plane), OUTPUT(v_plane),
#endif
                           struct Colours k, struct Span span) {
  const struct Part part = part_of(&span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const uchar8 luma = LOAD(uchar, SOURCE(uchar, luma) + part.start, part.count);
  const uchar8 pairs = LOAD(uchar, SOURCE(uchar, chroma) + part.line / 2 * span.line_units + part.column, part.count);
  const uchar8 first = pairs.s00224466, second = pairs.s11335577;
#if CHANNELS == 1
  STORE(uchar, luma, TARGET(uchar, output) + part.start, part.count);
  STORE(uchar, k.u_index == 0 ? first : second, TARGET(uchar, u_plane) + part.start, part.count);
  STORE(uchar, k.u_index == 0 ? second : first, TARGET(uchar, v_plane) + part.start, part.count);
#else
  const struct Rgb rgb = to_rgb(convert_int8(luma), convert_int8(first), convert_int8(second), &k);
#if CHANNELS == 4
  // Whole pixels as words need no shuffling, and half as many stores.
  global uchar* to = TARGET(uchar, output) + part.start * 4;
  if (part.count == LANES && ((uint)(size_t)to & 15) == 0) {
    const int8 pixels = rgb.red | rgb.green << 8 | rgb.blue << 16 | as_int(0xff000000u);
    ((global int4*)to)[0] = pixels.lo;
    ((global int4*)to)[1] = pixels.hi;
    return;
  }
#endif
  const uchar8 r = convert_uchar8(rgb.red), g = convert_uchar8(rgb.green), b = convert_uchar8(rgb.blue);
#if CHANNELS == 3
  const uchar8 packed[] = {(uchar8)(r.s0, g.s0, b.s0, r.s1, g.s1, b.s1, r.s2, g.s2),
                           (uchar8)(b.s2, r.s3, g.s3, b.s3, r.s4, g.s4, b.s4, r.s5),
                           (uchar8)(g.s5, b.s5, r.s6, g.s6, b.s6, r.s7, g.s7, b.s7)};
#else
#define PIXEL(selector) (uchar4)(r.selector, g.selector, b.selector, 255)
  const uchar8 packed[] = {(uchar8)(PIXEL(s0), PIXEL(s1)), (uchar8)(PIXEL(s2), PIXEL(s3)),
                           (uchar8)(PIXEL(s4), PIXEL(s5)), (uchar8)(PIXEL(s6), PIXEL(s7))};
#endif
  UNROLL for (int i = 0; i < CHANNELS; ++i) {
    const int count = part.count * CHANNELS - i * LANES;
    if (count > 0) STORE(uchar, packed[i], TARGET_AT(uchar, output, part.start * CHANNELS + i * LANES), count);
  }
#endif
}
#endif

#ifdef KERNEL_prepare_frame
// Units are output pixels of three T, which is float unless -DQUANTIZED. The LANES = 4 are a pixel's four taps. The tap
// tables hold a first position, a second, and the second's weight.
kernel void prepare_frame(INPUT(luma), INPUT(chroma), INPUT(x_taps), INPUT(y_taps), OUTPUT(output),
                          struct FrameParameters p, struct Span span) {
  const struct Part part = part_of(&span, get_global_id(0), 1);
  if (part.count < 1) return;
  const int3 x = vload3(p.transposed ? part.line : part.column, SOURCE(int, x_taps));
  const int3 y = vload3(p.transposed ? part.column : part.line, SOURCE(int, y_taps));
  const int whole = 1 << WEIGHT_BITS;
  const int4 weights = (int2)(whole - x.z, x.z).xyxy * (int2)(whole - y.z, y.z).xxyy;
  const int4 at = y.xxyy * p.frame_width + x.xyxy;
  const int4 pair = (y.xxyy >> 1) * p.frame_width + (x.xyxy & ~1);

#define GATHER(from, at) ((int4)((from)[(at).x], (from)[(at).y], (from)[(at).z], (from)[(at).w]))
  const struct Rgb rgb = to_rgb(GATHER(SOURCE(uchar, luma), at), GATHER(SOURCE(uchar, chroma), pair),
                                GATHER(SOURCE(uchar, chroma) + 1, pair), &p.colours);
  const int4 sums = (int4)(rgb.red.x, rgb.green.x, rgb.blue.x, 0) * weights.x +
                    (int4)(rgb.red.y, rgb.green.y, rgb.blue.y, 0) * weights.y +
                    (int4)(rgb.red.z, rgb.green.z, rgb.blue.z, 0) * weights.z +
                    (int4)(rgb.red.w, rgb.green.w, rgb.blue.w, 0) * weights.w;
  const int dropped = 2 * WEIGHT_BITS - BLEND_BITS;
  const int4 blend = (sums + (1 << (dropped - 1))) >> dropped;

#define PER_CHANNEL(T, array, member) ((T)(array[0] member, array[1] member, array[2] member, array[2] member))
#ifdef QUANTIZED
  const int4 result =
      output_stage(blend - PER_CHANNEL(int4, p.stage, .input_zero), PER_CHANNEL(int4, p.stage, .factor.mantissa),
                   PER_CHANNEL(int4, p.stage, .factor.exponent), &p.stage[0]);
#else
  const float4 result = (convert_float4(blend) * (1.0f / (1 << BLEND_BITS)) - PER_CHANNEL(float4, p.mean, )) /
                        PER_CHANNEL(float4, p.deviation, );
#endif
  WRITE(T, result, TARGET(T, output) + part.start * 3, 3);
}
#endif
