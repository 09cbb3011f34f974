// Rearranges a filter [output channel, tap, input channel] so that neighbouring work-items of a convolution read
// neighbouring vectors. It runs once for a constant filter, and before each run otherwise.
//
// The result is rows of one 32-bit entry for each padded output channel. Row 0 holds each sum's constant term. Then
// come each tap's input channels, padded with zeros to a multiple of four: one float in a row, or four bytes. Halves
// are packed as pairs of bytes. A batch of filters gives one result after another. Units are entries, and lines are
// rows.
//
// -DT          the element type
// -DQUANTIZED  for 8 bits

#include "vectors.clh"

#ifdef QUANTIZED
#define ENTRY int
#define ROW_INPUTS 4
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

INLINE ENTRY entry_of(global const T* weights, int count) {
#ifdef QUANTIZED
  if (count < 1) return 0;
  return as_int(CONVERT(T, lane_indices() < count ? READ(T, int, weights, count) : 0));
#else
  return count > 0 ? weights[0] : 0;
#endif
}

kernel void pack_filter(INPUT(filter), INPUT(bias), OUTPUT(packed), struct FilterParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), 1);
  if (part.count < 1) return;
  const int group = part.column / p.padded_group_outputs;
  const int within_group = part.column % p.padded_group_outputs;
  ENTRY entry = 0;
  if (within_group < p.group_outputs) {
    const int channel = group * p.group_outputs + within_group;
    const int row = part.line % p.rows;
    global const T* weights =
        SOURCE(T, filter) + (part.line / p.rows * p.output_channels + channel) * p.taps * p.group_inputs;
    if (row == 0) {
      entry = zero_point_term(weights, &p) + (p.has_bias ? SOURCE(ENTRY, bias)[channel] : 0);
    } else {
      const int tap = (row - 1) * ROW_INPUTS / p.padded_inputs;
      const int input = (row - 1) * ROW_INPUTS % p.padded_inputs;
      entry = entry_of(weights + tap * p.group_inputs + input, p.group_inputs - input);
    }
  }
  TARGET(ENTRY, packed)[part.start] = entry;
}
