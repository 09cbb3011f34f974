// Bilinear resizing, as core/ops/resize.h defines it. Units are output rows, and a line is an image. A work-item
// computes the same LANES elements of each row in a block. It keeps the two input rows that it has interpolated
// horizontally for as long as the output lies between them.
//
// A tap is a low position, a high one, and the high one's share as an integer and as a float.
//
// -DT, -DWORK     the element type, and float or int
// -DQUANTIZED     for int
// -DWEIGHT_BITS   of the integer shares
// -DDROPPED_BITS  after interpolating integers horizontally
// -DSTRADDLES     if the channels are not a multiple of LANES, so that a vector's lanes may be in different pixels

#include "vectors.clh"

typedef VECTOR(WORK) Work;

// What interpolating between two values needs. `shift` is the bits that are dropped from an integer result.
#ifdef QUANTIZED
// Unsigned, since the product may overflow though the sum fits.
struct Segment {
  VECTOR(uint) start, rise;
  Work high;
};
INLINE struct Segment segment_of(Work low, Work high, int shift) {
  return (struct Segment){(CONVERT(uint, low) << WEIGHT_BITS) + (1u << shift >> 1), CONVERT(uint, high - low), high};
}
INLINE Work point_on(struct Segment segment, Work share, int shift) {
  return WITH_LANES(as_int)(segment.start + segment.rise * CONVERT(uint, share)) >> shift;
}
#define SHARE(tap) ((tap).z)
#else
struct Segment {
  Work low, high;
};
INLINE struct Segment segment_of(Work low, Work high, int shift) { return (struct Segment){low, high}; }
INLINE Work point_on(struct Segment segment, Work share, int shift) {
  return segment.low * (1 - share) + segment.high * share;
}
#define SHARE(tap) as_float((tap).w)
#endif

// Where in a row of the input each lane's two neighbours are, and the right one's share.
struct Columns {
  intn left, right;
  Work share;
};

INLINE struct Columns columns_of(uint element, INPUT(x_taps), const struct ResizeParameters* p) {
  uint channel = element, column = divide_index(&channel, p->channels);
#ifdef STRADDLES
  struct Columns columns = {0, 0, 0};
#define PLACE_LANE(i, selector)                                                        \
  {                                                                                    \
    const int4 tap = *SOURCE_AT(int4, x_taps, min(column, (uint)p->output_width - 1)); \
    LANE(columns.left, selector) = tap.x * p->channels + channel;                      \
    LANE(columns.right, selector) = tap.y * p->channels + channel;                     \
    LANE(columns.share, selector) = SHARE(tap);                                        \
    channel = channel + 1 < (uint)p->channels ? channel + 1 : 0;                       \
    column += channel == 0;                                                            \
  }
  EACH_LANE(PLACE_LANE)
  return columns;
#else
  const int4 tap = *SOURCE_AT(int4, x_taps, column);
  const int2 at = tap.xy * p->channels + (int)channel;
  return (struct Columns){(intn)at.x, (intn)at.y, (Work)SHARE(tap)};
#endif
}

INLINE Work read_lanes(INPUT(input), intn at) {
#ifdef STRADDLES
  Work v = 0;
#define READ_LANE(i, selector) LANE(v, selector) = LOAD_PART(T, SOURCE_AT(T, input, LANE(at, selector)), 1).s0;
  EACH_LANE(READ_LANE)
  return v;
#else
  return READ(T, WORK, SOURCE_AT(T, input, at.s0), LANES);
#endif
}

// Interpolates horizontally in the row that starts at element `row`.
INLINE Work across(INPUT(input), int row, const struct Columns* columns) {
  const Work left = read_lanes(input_memory, input_offset, row + columns->left);
  const Work right = read_lanes(input_memory, input_offset, row + columns->right);
  return point_on(segment_of(left, right, DROPPED_BITS), columns->share, DROPPED_BITS);
}

kernel void resize_bilinear(INPUT(input), INPUT(x_taps), INPUT(y_taps), OUTPUT(output), struct ResizeParameters p,
                            struct Span span) {
  const struct Part part = own_part(&span, p.rows);
  const int input_row = p.input_width * p.channels, output_row = p.output_width * p.channels;
  const uint element = (uint)own_item() * LANES;
  if (part.count < 1 || element >= (uint)output_row) return;
#ifdef STRADDLES
  const int count = output_row - element;
#else
  const int count = LANES;
#endif
  const struct Columns columns = columns_of(element, x_taps_memory, x_taps_offset, &p);
  const int top = part.line * p.input_height, shift = 2 * WEIGHT_BITS - DROPPED_BITS;

  struct Segment between = segment_of((Work)0, (Work)0, shift);
  int2 held = -1;
  uint at = part.start * output_row + element;
  for (int row = part.column; row < part.column + part.count; ++row, at += output_row) {
    const int4 tap = *SOURCE_AT(int4, y_taps, row);
    if ((tap.x != held.x) | (tap.y != held.y)) {
#define ACROSS(row) across(input_memory, input_offset, (top + (row)) * input_row, &columns)
      const Work upper = tap.x == held.y ? between.high : ACROSS(tap.x);
      between = segment_of(upper, ACROSS(tap.y), shift);
      held = tap.xy;
    }
    WRITE(T, point_on(between, (Work)SHARE(tap), shift), TARGET_AT(T, output, at), count);
  }
}
