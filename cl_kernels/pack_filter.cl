// Rearranges a filter [output channel, tap, input channel] so that neighbouring work-items of a convolution read
// neighbouring vectors. It runs once for a constant filter, and before each run otherwise.
//
// The result is rows of one 32-bit entry for each padded output channel. Row 0 holds each sum's constant term. Then
// come each tap's input channels, padded with zeros to a multiple of four: one float in a row, or four bytes. For
// halves, a block's four entries hold its four channels of one input and then of the next. A batch of filters gives one
// result after another. Units are entries, and lines are rows.
//
// -DT          the element type
// -DQUANTIZED  for 8 bits
// -DHALF       for float16, with T as ushort

#include "vectors.clh"

#if defined(QUANTIZED)
#define ENTRY int
#define ROW_INPUTS 4
#elif defined(HALF)
#define ENTRY int
#define ROW_INPUTS 2
#else
#define ENTRY float
#define ROW_INPUTS 1
#endif

// With n padded products, sum((x - zx)(w - zw)) = sum(x w) - zw sum(x) + zx (n zw - sum(w)). This is the last part.
INLINE ENTRY zero_point_term(global const T* weights, const struct FilterParameters* p) {
#ifdef QUANTIZED
  uint sum = 0;
  for (int i = 0; i < p->taps * p->group_inputs; ++i) sum += weights[i];
  return as_int(p->input_zero * ((uint)p->taps * p->padded_inputs * p->filter_zero - sum));
#else
  return 0;
#endif
}

// For output `column` of a group whose first has `weights`, at a tap's input channel `input`. Padding is zero.
INLINE ENTRY entry_of(global const T* weights, int column, int input, const struct FilterParameters* p) {
  const int depth = p->taps * p->group_inputs;
#ifdef HALF
  input += column / 2 % 2;
  column = column / 4 * 4 + column % 2 * 2;
#endif
  const int count = p->group_inputs - input;
  if (count < 1 || column >= p->group_outputs) return 0;
  weights += column * depth + input;
#if defined(QUANTIZED)
  return as_int(CONVERT(T, lane_indices() < count ? READ(T, int, weights, count) : 0));
#elif defined(HALF)
  return as_int((ushort2)(weights[0], column + 1 < p->group_outputs ? weights[depth] : (ushort)0));
#else
  return weights[0];
#endif
}

kernel void pack_filter(INPUT(filter), INPUT(bias), OUTPUT(packed), struct FilterParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), 1);
  if (part.count < 1) return;
  const int first_channel = part.column / p.padded_group_outputs * p.group_outputs;
  const int column = part.column % p.padded_group_outputs;
  const int row = part.line % p.rows;
  const int depth = p.taps * p.group_inputs;
  global const T* weights = SOURCE(T, filter) + (part.line / p.rows * p.output_channels + first_channel) * depth;
  ENTRY entry = 0;
  if (row > 0) {
    const int tap = (row - 1) * ROW_INPUTS / p.padded_inputs;
    entry = entry_of(weights + tap * p.group_inputs, column, (row - 1) * ROW_INPUTS % p.padded_inputs, &p);
  } else if (column < p.group_outputs) {
    entry = zero_point_term(weights + column * depth, &p);
    if (p.has_bias) entry += SOURCE(ENTRY, bias)[first_channel + column];
  }
  TARGET(ENTRY, packed)[part.start] = entry;
}
