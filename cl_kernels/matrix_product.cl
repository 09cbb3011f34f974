// A matrix product of int16 inputs and int16 weights, summed in 64 bits, as in quantized attention. Neither side is
// packed. Units are the input's rows, a line is the rows that share one weight matrix, and a block's items are its
// vectors of four channels.
//
// -DROWS  that a work-item computes

#include "vectors.clh"

// Values past `count` are zeros.
INLINE int4 read_values(global const short* from, int count) {
  return READ(short, int, from, count) & (lane_indices() < count);
}

kernel void matrix_product(INPUT(input), INPUT(weights), INPUT(bias), INPUT(factors), OUTPUT(output),
                           struct ProductParameters p, struct Span span) {
  const struct Part part = own_part(&span, ROWS);
  const int channel = own_item() * 4, count = p.channels - channel;
  if (min(part.count, count) < 1) return;
  const uint left = part.start * p.depth, right = (part.line * p.channels + channel) * p.depth;

  long4 start = 0;
  if (p.bias_bytes == 4) start = READ(int, long, SOURCE(int, bias) + channel, count);
  if (p.bias_bytes == 8) {
    start = CLAMPED(long, LOAD(long, SOURCE(long, bias) + channel, count), -LARGEST_WIDE_SUM, LARGEST_WIDE_SUM);
  }
  long4 sums[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) sums[i] = start;
  // Spare rows and channels repeat the last.
  for (int k = 0; k < p.depth; k += 4) {
    int4 x[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) {
      x[i] = read_values(SOURCE_AT(short, input, left + min(i, part.count - 1) * p.depth + k), p.depth - k);
    }
#define ADD_CHANNEL(lane, selector)                                                                                  \
  {                                                                                                                  \
    const int4 w = read_values(SOURCE_AT(short, weights, right + min(lane, count - 1) * p.depth + k), p.depth - k); \
    UNROLL for (int i = 0; i < ROWS; ++i) {                                                                          \
      const long4 products = CONVERT(long, x[i] * w);                                                                \
      sums[i].selector += products.x + products.y + products.z + products.w;                                         \
    }                                                                                                                \
  }
    EACH_LANE(ADD_CHANNEL)
  }

  const long4 mantissa = READ(int, long, SOURCE(int, factors) + channel, count);
  const long4 shift = READ(int, long, SOURCE(int, factors) + p.channels + channel, count);
  UNROLL for (int i = 0; i < ROWS; ++i) {
    if (i >= part.count) break;
    const long4 halves = CLAMPED(long, sums[i], -LARGEST_WIDE_SUM, LARGEST_WIDE_SUM) * mantissa >> (shift - 1);
    WRITE(short, CLAMPED(long, (halves + 1) >> 1, p.low, p.high),
          TARGET(short, output) + (part.start + i) * p.channels + channel, count);
  }
}
