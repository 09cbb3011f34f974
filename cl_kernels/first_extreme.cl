// The index of the first maximum or minimum of each of many short rows, such as the classes of a pixel. reduce.cl has
// every other layout. Units are rows, and a work-item takes one.
//
// -DT, -DWORK  the element type, and float or int
// -DQUANTIZED  for int

#include "order_keys.clh"

// Vectors count from the tensor's start, so that they are aligned whatever the rows' length.
INLINE uint index_in_row(INPUT(input), uint start, bool smallest, const struct ExtremeParameters* p) {
  int best = INT_MIN;
  uint index = 0;
  for (uint at = start / LANES * LANES; at < start + p->length; at += LANES) {
    const intn keys = keys_of(READ(T, WORK, SOURCE_AT(T, input, at), p->elements - at), smallest);
#define COMPARE_LANE(i, selector)                                               \
  {                                                                             \
    const uint column = at - start + i;                                         \
    const int key = column < (uint)p->length ? LANE(keys, selector) : INT_MIN;  \
    index = key > best ? column : index;                                        \
    best = max(best, key);                                                      \
  }
    EACH_LANE(COMPARE_LANE)
  }
  return index;
}

kernel void first_extreme(INPUT(input), OUTPUT(output), struct ExtremeParameters p, struct Span span) {
  const uint row = span.begin + (uint)get_global_id(0);
  if (row >= (uint)span.end) return;
  const uint start = row * p.length;
  const uint index = p.smallest ? index_in_row(input_memory, input_offset, start, true, &p)
                                : index_in_row(input_memory, input_offset, start, false, &p);
  if (p.has_long_indices) {
    *TARGET_AT(long, output, row) = index;
  } else {
    *TARGET_AT(int, output, row) = index;
  }
}
