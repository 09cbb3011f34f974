// Rearranges a filter [output channel, tap, input channel] so that neighbouring work-items of a convolution read
// neighbouring vectors. It runs once for a constant filter, and before each run otherwise.
//
// The result is panels, each for a few neighbouring tiles of output channels. A panel is rows, and a row has an entry
// of 16 bytes for each vector of each tile: first every tile's first vector, then every tile's second. A work-item thus
// finds its weights at fixed distances from one pointer.
//
// Row 0 holds each sum's constant term. Then come each tap's input channels, padded with zeros to whole steps. An entry
// has one input's weights in four floats or eight halves, two inputs' in four halves each, or for each of four channels
// the bytes of four inputs. A batch of filters gives one result after another.
//
// Units are the 32-bit words of a row that runs through all panels, and lines are such rows.
//
// -DT          the element type
// -DQUANTIZED  for 8 bits
// -DHALF       for float16, with T as ushort

#include "vectors.clh"

#if defined(QUANTIZED) || defined(HALF)
#define ENTRY int
#else
#define ENTRY float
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
  const struct Part part = own_part(&span, 1);
  if (part.count < 1) return;
  uint row = part.line;
  const uint image = divide_index(&row, p.rows);
  const uint vector = part.column / 4, word = part.column % 4;
#ifdef HALF
  const uint row_inputs = 8 / p.lanes, later_input = word * 2 / p.lanes;
  uint column = vector * p.lanes + word * 2 % p.lanes;
#else
  const uint row_inputs = 4 / sizeof(T), later_input = 0;
  uint column = part.column;
#endif
  const int first_channel = divide_index(&column, p.padded_group_outputs) * p.group_outputs;
  const int depth = p.taps * p.group_inputs;
  global const T* weights = SOURCE(T, filter) + (image * p.output_channels + first_channel) * depth;
  ENTRY entry = 0;
  if (row > 0) {
    uint input = (row - 1) * row_inputs + later_input;
    const uint tap = divide_index(&input, p.padded_inputs);
    entry = entry_of(weights + tap * p.group_inputs, column, input, &p);
  } else if (column < (uint)p.group_outputs) {
    entry = zero_point_term(weights + column * depth, &p);
    if (p.has_bias) entry += SOURCE(ENTRY, bias)[first_channel + column];
  }
  const uint tile = vector / p.blocks, panel = image * p.panels + tile / p.panel_columns;
  const uint at = ((panel * p.rows + row) * p.blocks + vector % p.blocks) * p.panel_columns + tile % p.panel_columns;
  TARGET(ENTRY, packed)[at * 4 + word] = entry;
}
