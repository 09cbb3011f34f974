// Kernels that copy elements without arithmetic: strided copies, concatenation, gathering and transposing.
//
// -DT  an integer type that fits a whole number of times into an element

#include "vectors.clh"

#ifdef KERNEL_copy_strided
// Where an index lies along one axis of the input, or a negative number if that axis is mapped and it lies nowhere.
INLINE int offset_on(struct SourceAxis axis, int index, global const int* maps) {
  return axis.map < 0 ? index * axis.stride : maps[axis.map + index];
}

// Reads `count` elements of a line from `column` on. Spare lanes hold anything.
INLINE VECTOR(T)
    read_line(global const T* line, struct SourceAxis axis, int column, int count, global const int* maps, T fill) {
  const intn lanes = min(lane_indices(), (intn)(count - 1));
  LANES_OF(int) at;
  at.vector = axis.map < 0 ? (column + lanes) * axis.stride : LOAD(int, maps + axis.map + column, count);
  const bool contiguous = axis.map < 0 ? axis.stride == 1 : at.lane[0] >= 0 && !ANY(at.vector != at.lane[0] + lanes);
  if (contiguous) return LOAD(T, line + at.lane[0], count);
  LANES_OF(T) v;
  UNROLL for (int i = 0; i < LANES; ++i) v.lane[i] = axis.map < 0 || at.lane[i] >= 0 ? line[at.lane[i]] : fill;
  return v.vector;
}

// Copies, slices, pads and repeats. Units are output elements, and a line is the innermost axis.
kernel void copy_strided(INPUT(input), INPUT(maps), INPUT(fill), OUTPUT(output), struct CopyParameters p,
                         struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  int offset = p.origin;
  bool inside = true;
  uint position = part.line;
  UNROLL for (int level = 1; level < kWalkAxes; ++level) {
    if (level >= p.rank) break;
    const struct SourceAxis axis = p.axes[level];
    const uint outer = level + 1 < p.rank ? position / (uint)axis.extent : 0;
    const int step = offset_on(axis, position - outer * axis.extent, SOURCE(int, maps));
    inside = inside && (axis.map < 0 || step >= 0);
    offset += step;
    position = outer;
  }
  const T fill = p.fills ? *SOURCE(T, fill) : 0;
  const VECTOR(T) value =
      inside ? read_line(SOURCE(T, input) + offset, p.axes[0], part.column, part.count, SOURCE(int, maps), fill)
             : (VECTOR(T))fill;
  STORE(T, value, TARGET(T, output) + part.start, part.count);
}
#endif

#ifdef KERNEL_concatenate
// Writes the columns that belong to up to kConcatInputs inputs. Units are the output's T, and a line holds one run of
// every input.
kernel void concatenate(INPUT(a), INPUT(b), INPUT(c), INPUT(d), INPUT(e), INPUT(f), OUTPUT(output),
                        struct ConcatParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  global const T* const inputs[kConcatInputs] = {SOURCE(T, a), SOURCE(T, b), SOURCE(T, c),
                                                 SOURCE(T, d), SOURCE(T, e), SOURCE(T, f)};
  const int end = min(part.column + part.count, p.edges[kConcatInputs]);
  for (int column = max(part.column, p.edges[0]); column < end;) {
    // Choosing by comparisons keeps the arrays in registers.
    global const T* input = inputs[0];
    int left = p.edges[0], right = p.edges[1];
    UNROLL for (int i = 1; i < kConcatInputs; ++i) {
      if (column < p.edges[i]) continue;
      input = inputs[i];
      left = p.edges[i];
      right = p.edges[i + 1];
    }
    const int count = min(end, right) - column;
    STORE(T, LOAD(T, input + part.line * (right - left) + (column - left), count),
          TARGET(T, output) + part.line * span.line_units + column, count);
    column += count;
  }
}
#endif

#ifdef KERNEL_gather
INLINE void report_index(global struct IndexReport* report, long index, int axis, int extent) {
  if (atomic_xchg(&report->found, 1) != 0) return;
  report->axis = axis;
  report->extent = extent;
  report->index.low = (int)index;
  report->index.high = (int)(index >> 32);
}

// Units are the output's T, and a line is what one index picks. A vector has 16 bytes.
kernel void gather(INPUT(input), INPUT(indices), OUTPUT(output), OUTPUT(report), struct GatherParameters p,
                   struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const uint block = (uint)part.line / (uint)p.picks;
  const int pick = block / (uint)p.outer * p.picks + (part.line - block * p.picks);
  uint line = block;
  bool inside = true;
  UNROLL for (int k = 0; k < kWalkAxes; ++k) {
    if (k >= p.coordinates) break;
    const int at = pick * p.coordinates + k;
    const long index = p.has_long_indices ? SOURCE(long, indices)[at] : SOURCE(int, indices)[at];
    if (index < 0 || index >= p.extent[k]) {
      if (inside) report_index(TARGET(struct IndexReport, report), index, p.first_axis + k, p.extent[k]);
      inside = false;
    }
    line = line * p.extent[k] + (uint)index;
  }
  const VECTOR(T) value = inside ? LOAD(T, SOURCE(T, input) + line * span.line_units + part.column, part.count)
                                 : WITH_LANES(PASTE(as_, T))((int2)(p.fill.low, p.fill.high).xyxy);
  STORE(T, value, TARGET(T, output) + part.start, part.count);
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
