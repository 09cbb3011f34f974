// Pooling over NDHWC, as core/ops/pool.h defines it. Units are output pixels, a line is a row of them, and a work-item
// computes LANES channels of one. The launch has three dimensions, or with -DSPLIT one.
//
// Besides those of epilogue.clh:
// -DMAXIMUM     rather than an average
// -DSQUARES     for the root of the mean square
// -DINDICES     with MAXIMUM
// -DPAIRS       one channel, pooled in disjoint pairs along each line. The lanes are then neighbouring pixels.
// -DSPLIT       instead of PAIRS: many work-items share each window

#include "epilogue.clh"

typedef VECTOR(WORK) Work;
typedef struct PoolParameters Parameters;

// The window's cells inside the input, [x, y), and its share of the divisor in z.
INLINE int3 cells_of(const struct Slide* axis, int out, bool exclude_padding) {
  const int start = out * axis->stride - axis->pad_before;
  const int stop = min(start + axis->taps, axis->input + axis->pad_after);
  const int begin = max(start, 0);
  const int end = min(stop, axis->input);
  return (int3)(begin, end, exclude_padding ? end - begin : stop - start);
}

#ifdef QUANTIZED
// For quotients of up to 16 bits, whose estimate is then right or one too small: see divide_index().
INLINE Work divide(VECTOR(uint) sum, uint n) {
  const VECTOR(uint) estimate = CONVERT(uint, CONVERT(float, sum) * (0x1.ffffep-1f / n));
  // The sign bit adds 1 where the remainder reaches n. Oclgrind would get a comparison wrong here.
  return CONVERT(int, estimate + ((estimate * n + (n - 1) - sum) >> 31));
}

INLINE Work rescaled(Work x, const struct OutputStageParams* stage) {
  return sizeof(T) == 1 ? requantize_to_bytes(x, stage) : requantize_by(x, &stage->factor, stage);
}

INLINE Work output_of_maximum(Work largest, const Parameters* p) {
  if (p->same_quantization) return CLAMPED(int, largest, p->stage.low, p->stage.high);
  return rescaled(largest - p->stage.input_zero, &p->stage);
}

INLINE Work output_of_average(Work sum, int cells, int3 divisors, const Parameters* p) {
  const int n = divisors.x * divisors.y * divisors.z;
  if (p->same_quantization) {
    sum += (n - cells) * p->stage.input_zero;
    const Work magnitude = divide(abs(sum) + (uint)n / 2, n);
    return CLAMPED(int, sum < 0 ? -magnitude : magnitude, p->stage.low, p->stage.high);
  }
  const int k = min(31 - clz(n), 31 + p->stage.factor.exponent);
  struct OutputStageParams stage = p->stage;
  stage.factor = (struct Factor){divide_long((ulong)stage.factor.mantissa << k, n), stage.factor.exponent - k};
  return rescaled(sum - cells * stage.input_zero, &stage);
}
#else
INLINE Work output_of_maximum(Work largest, const Parameters* p) { return BOUNDED(WORK, largest, p->bounds); }

INLINE Work output_of_average(Work sum, int cells, int3 divisors, const Parameters* p) {
  Work mean = sum / ((float)divisors.x * divisors.y * divisors.z);
#ifdef SQUARES
  mean = sqrt(mean);
#endif
  return BOUNDED(WORK, mean, p->bounds);
}
#endif

typedef struct {
  Work value;
#ifdef INDICES
  // The offset of the first cell that holds it.
  intn where;
#endif
} State;

INLINE State state_of(Work value, int at) {
#if defined(INDICES)
  return (State){value, (intn)at};
#elif defined(SQUARES)
  return (State){value * value};
#else
  return (State){value};
#endif
}

#if defined(MAXIMUM) && defined(QUANTIZED)
#define LARGER max
#define NEUTRAL INT_MIN
#elif defined(MAXIMUM)
// fmax prefers any number to NaN.
#define LARGER fmax
#define NEUTRAL NAN
#else
#define NEUTRAL 0
#endif

INLINE State merge(State a, State b, const Parameters* p) {
#ifdef INDICES
  const Work best = LARGER(a.value, b.value);
  a.where = (b.value == best) & ((a.value != best) | (b.where < a.where)) ? b.where : a.where;
  a.value = best;
#elif defined(MAXIMUM)
  a.value = LARGER(a.value, b.value);
#else
  a.value += b.value;
#endif
  return a;
}

#include "shared_reduce.clh"

kernel void pool(INPUT(input), RESULT_ARGUMENTS,
#ifdef INDICES
                 OUTPUT(indices),
#endif
#ifdef SPLIT
                 OUTPUT(partials),
#endif
                 Parameters p, struct Span span) {
#if defined(SPLIT)
  const uint vectors = ((uint)p.channels + LANES - 1) / LANES;
  const struct Share share = share_of(&p.split, span.blocks * vectors, vectors == 1);
  uint vector = share.task;
  const struct Part part = part_of(&span, divide_index(&vector, vectors), 1);
  const int channel = vector * LANES;
  const int count = p.channels - channel;
#elif defined(PAIRS)
  const struct Part part = own_part(&span, LANES);
  const int channel = 0;
  const int count = part.count;
  if (count < 1) return;
#else
  const struct Part part = own_part(&span, 1);
  const int channel = own_item() * LANES;
  const int count = p.channels - channel;
  if (part.count < 1 || count < 1) return;
#endif
  uint out_y = part.line;
  uint out_z = divide_index(&out_y, p.y.output);
  const uint item = divide_index(&out_z, p.z.output);
  const int3 zs = cells_of(&p.z, out_z, p.exclude_padding);
  const int3 ys = cells_of(&p.y, out_y, p.exclude_padding);
  const int3 xs = cells_of(&p.x, part.column, p.exclude_padding);
  const uint depth = zs.y - zs.x, height = ys.y - ys.x, width = xs.y - xs.x;

  // These count the input's elements.
  const uint line = p.x.input * p.channels, slice = p.y.input * line, item_size = p.z.input * slice;
  const uint corner = item * item_size + zs.x * slice + ys.x * line + xs.x * p.channels + channel;
#define TAKE(at) state = merge(state, state_of(READ(T, WORK, SOURCE_AT(T, input, at), count), at), &p)
  State state = state_of((WORK)NEUTRAL, corner);
#ifdef SPLIT
  // Only leaving a run of neighbouring cells takes divisions. Whole lines of the input make one run.
  const bool is_one_run = width == p.x.input;
  const uint run = is_one_run ? height * width : width, runs = is_one_run ? 1 : height;
  const uint step = share.stride * p.channels;
  const uint steps = part.count > 0 && p.split.partials == 0 ? depth * height * width : 0;
  for (uint i = share.first, x = run, at = 0; i < steps; i += share.stride, x += share.stride, at += step) {
    if (x >= run) {
      x = i;
      uint y = divide_index(&x, run);
      const uint z = divide_index(&y, runs);
      at = corner + z * slice + y * line + x * p.channels;
    }
    TAKE(at);
  }
  local State shares[WORK_GROUP];
  if (!gather(&state, &share, shares, TARGET(State, partials), &p) || part.count < 1) return;
#else
  for (uint z = 0; z < depth; ++z) {
    for (uint y = 0, start = corner + z * slice; y < height; ++y, start += line) {
#ifdef PAIRS
      const Work left = READ(T, WORK, SOURCE_AT(T, input, start), 2 * count);
      const Work right =
          2 * count > LANES ? READ(T, WORK, SOURCE_AT(T, input, start + LANES), 2 * count - LANES) : left;
      state = merge(state, state_of((Work)(left.even, right.even), 0), &p);
      state = merge(state, state_of((Work)(left.odd, right.odd), 0), &p);
#else
      for (uint x = 0, at = start; x < width; ++x, at += p.channels) TAKE(at);
#endif
    }
  }
#endif

#ifdef MAXIMUM
  const Work result = output_of_maximum(state.value, &p);
#else
  const Work result = output_of_average(state.value, depth * height * width, (int3)(zs.z, ys.z, xs.z), &p);
#endif
  Result stored = CONVERT(RESULT, result);
  const struct Patch patch = {part.start, channel, 1, min(count, LANES)};
  const struct Results results = RESULTS;
  write_results(&stored, &patch, &results, &p.epilogue);
#ifdef INDICES
  const intn where = state.where + lane_indices() + (int)((item % p.planes - item) * item_size);
  STORE(int, where, TARGET_AT(int, indices, part.start * p.channels + channel), count);
#endif
}
