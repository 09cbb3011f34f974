// A matrix product of int16 inputs and int16 weights, summed in 64 bits, as in quantized attention. Neither side is
// packed. Units are the input's rows, and a line is the rows that share one weight matrix. A work-item computes four
// rows by four channels.

#include "vectors.clh"

// Rows past `rows` repeat the last, and values past `count` are zeros.
INLINE void read_rows(int4* values, global const short* first, int rows, int depth, int count) {
  UNROLL for (int i = 0; i < 4; ++i) {
    values[i] = READ(short, int, first + min(i, rows - 1) * depth, count) & (lane_indices() < count);
  }
}

kernel void matrix_product(INPUT(input), INPUT(weights), INPUT(bias), INPUT(factors), OUTPUT(output),
                           struct ProductParameters p, struct Span span) {
  const uint id = get_global_id(0);
  const uint blocks = (p.channels + 3) / 4;
  const struct Part part = part_of(span, id / blocks, 4);
  if (part.count < 1) return;
  const int channel = id % blocks * 4;
  const int count = p.channels - channel;
  global const short* left = SOURCE(short, input) + part.start * p.depth;
  global const short* right = SOURCE(short, weights) + (part.line * p.channels + channel) * p.depth;

  long4 start = 0;
  if (p.bias_bytes == 4) start = READ(int, long, SOURCE(int, bias) + channel, count);
  if (p.bias_bytes == 8) {
    start = CLAMPED(long, LOAD(long, SOURCE(long, bias) + channel, count), -LARGEST_WIDE_SUM, LARGEST_WIDE_SUM);
  }
  long4 sums[4] = {start, start, start, start};
  for (int k = 0; k < p.depth; k += 4) {
    int4 x[4], w[4];
    read_rows(x, left + k, part.count, p.depth, p.depth - k);
    read_rows(w, right + k, count, p.depth, p.depth - k);
#define PRODUCTS(at) CONVERT(long, x[i].at * (int4)(w[0].at, w[1].at, w[2].at, w[3].at))
    UNROLL for (int i = 0; i < 4; ++i) sums[i] += PRODUCTS(x) + PRODUCTS(y) + PRODUCTS(z) + PRODUCTS(w);
  }

  const long4 mantissa = READ(int, long, SOURCE(int, factors) + channel, count);
  const long4 shift = READ(int, long, SOURCE(int, factors) + p.channels + channel, count);
  UNROLL for (int i = 0; i < 4; ++i) {
    if (i >= part.count) break;
    const long4 halves = CLAMPED(long, sums[i], -LARGEST_WIDE_SUM, LARGEST_WIDE_SUM) * mantissa >> (shift - 1);
    WRITE(short, CLAMPED(long, (halves + 1) >> 1, p.low, p.high),
          TARGET(short, output) + (part.start + i) * p.channels + channel, count);
  }
}
