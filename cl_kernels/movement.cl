// Kernels that move elements without looking at them.

#include "vectors.clh"

#ifdef KERNEL_copy_strided
// Gathers contiguous runs of the input. Units are output bytes, and lines are runs.
kernel void copy_strided(INPUT(input), OUTPUT(output), struct Walk runs, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  global const uchar* from = SOURCE(uchar, input) + offsets_of(&runs, part.line).x + part.column;
  STORE(uchar, LOAD(uchar, from, part.count), TARGET(uchar, output) + part.start, part.count);
}
#endif

#ifdef KERNEL_transpose
// A permutation that moves the innermost axis. A work-item turns a tile of LANES by LANES elements of type T in its
// registers. Units are positions on the output's axes up to the input's innermost, which is a line.
kernel void transpose(INPUT(input), OUTPUT(output), struct TransposeParameters p, struct Span span) {
  const uint id = get_global_id(0);
  const int across = id & (p.patch_width - 1);
  const int down = id >> (31 - clz(p.patch_width)) & (p.patch_height - 1);
  const uint patch = id >> (31 - clz(p.patch_width * p.patch_height));
  const uint band = patch / (uint)p.patches_across;
  const uint block = band / (uint)p.middle;
  const int middle = band - block * p.middle;
  const struct Part part = part_of(span, block, p.patch_height * LANES);

  const int column = ((patch - band * p.patches_across) * p.patch_width + across) * LANES;
  const int rows = part.count - down * LANES;
  const int columns = p.columns - column;
  if (rows < 1 || columns < 1) return;
  global const T* from = SOURCE(T, input) + offsets_of(&p.planes, part.line * p.middle + middle).x + part.column +
                         down * LANES + column * p.column_stride;
  global T* to = TARGET(T, output) + ((part.start + down * LANES) * p.middle + middle) * p.columns + column;

  LANES_OF(T) tile[LANES];
  if (rows >= LANES && columns >= LANES && IS_DIRECT(from, sizeof(VECTOR(T))) && IS_DIRECT(p.column_stride, LANES)) {
    // With no branch between them, these loads are all in flight at once.
    UNROLL for (int c = 0; c < LANES; ++c) tile[c].vector = LOAD_DIRECT(T, from + c * p.column_stride);
  } else {
    UNROLL for (int c = 0; c < LANES; ++c) tile[c].vector = LOAD(T, from + min(c, columns - 1) * p.column_stride, rows);
  }
  UNROLL for (int r = 0; r < LANES; ++r) {
    LANES_OF(T) row;
    UNROLL for (int c = 0; c < LANES; ++c) row.lane[c] = tile[c].lane[r];
    if (r < rows) STORE(T, row.vector, to + r * p.middle * p.columns, columns);
  }
}
#endif
