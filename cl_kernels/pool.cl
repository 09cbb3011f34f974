// Pooling over NDHWC, as core/ops/pool.h defines it. Units are output pixels, and a work-item computes LANES channels
// of one.
//
// Besides those of epilogue.clh:
// -DMAXIMUM     rather than an average
// -DINDICES     with MAXIMUM
// -DPAIRS       one channel, pooled in disjoint pairs along each line. The lanes are then neighbouring pixels.
// -DSPLIT       instead of PAIRS: many work-items share each window

#include "epilogue.clh"

typedef VECTOR(WORK) Work;
typedef struct PoolParameters Parameters;

// The window's cells inside the input, [x, y), and its share of the divisor in z.
INLINE int3 cells_of(struct Slide axis, int out, bool exclude_padding) {
  const int start = out * axis.stride - axis.pad_before;
  const int stop = min(start + axis.taps, axis.input + axis.pad_after);
  const int begin = max(start, 0);
  const int end = min(stop, axis.input);
  return (int3)(begin, end, exclude_padding ? end - begin : stop - start);
}

#ifdef QUANTIZED
// Multiplying by the reciprocal is exact while sum * n fits 32 bits, and the sum is below n * 2^16.
INLINE VECTOR(uint) divide(VECTOR(uint) sum, uint n) {
  if (n > 1 && n <= 256) return mul_hi(sum, (VECTOR(uint))(UINT_MAX / n + 1));
  return sum / n;
}

INLINE Work output_of_maximum(Work largest, const Parameters* p) {
  return p->same_quantization ? CLAMPED(int, largest, p->stage.low, p->stage.high) : requantized(largest, &p->stage);
}

INLINE Work output_of_average(Work sum, int cells, int3 divisors, const Parameters* p) {
  const int n = divisors.x * divisors.y * divisors.z;
  if (p->same_quantization) {
    sum += (n - cells) * p->stage.input_zero;
    const Work magnitude = CONVERT(int, divide(abs(sum) + (uint)n / 2, n));
    return CLAMPED(int, sum < 0 ? -magnitude : magnitude, p->stage.low, p->stage.high);
  }
  const int k = min(31 - clz(n), 31 + p->stage.factor.exponent);
  const struct Factor factor = {((ulong)p->stage.factor.mantissa << k) / (uint)n, p->stage.factor.exponent - k};
  return requantize_by(sum - cells * p->stage.input_zero, &factor, &p->stage);
}
#else
INLINE Work output_of_maximum(Work largest, const Parameters* p) { return BOUNDED(WORK, largest, p->bounds); }

INLINE Work output_of_average(Work sum, int cells, int3 divisors, const Parameters* p) {
  Work mean = sum / ((float)divisors.x * divisors.y * divisors.z);
  if (p->root_mean_square) mean = sqrt(mean);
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

INLINE State state_of(Work value, int at, const Parameters* p) {
#if defined(INDICES)
  return (State){value, (intn)at};
#elif defined(MAXIMUM) || defined(QUANTIZED)
  return (State){value};
#else
  return (State){p->root_mean_square ? value * value : value};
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
  const uint vectors = (p.channels + LANES - 1) / LANES;
#ifdef SPLIT
  const struct Share share = share_of(p.split, span.blocks * vectors, vectors == 1);
  const uint task = share.task;
#else
  const uint task = get_global_id(0);
#endif
#ifdef PAIRS
  const struct Part part = part_of(span, task, LANES);
  const int channel = 0;
  const int count = part.count;
#else
  const struct Part part = part_of(span, task / vectors, 1);
  const int channel = task % vectors * LANES;
  const int count = p.channels - channel;
#endif
#ifndef SPLIT
  if (part.count < 1) return;
#endif
  const uint slice = (uint)part.line / (uint)p.y.output;
  const uint item = slice / (uint)p.z.output;
  const int3 zs = cells_of(p.z, slice - item * p.z.output, p.exclude_padding);
  const int3 ys = cells_of(p.y, part.line - slice * p.y.output, p.exclude_padding);
  const int3 xs = cells_of(p.x, part.column, p.exclude_padding);
  const int cells = (zs.y - zs.x) * (ys.y - ys.x) * (xs.y - xs.x);
  const int item_size = p.z.input * p.y.input * p.x.input * p.channels;
  global const T* from = SOURCE(T, input) + item * item_size + channel;

  State state = state_of((WORK)NEUTRAL, ((zs.x * p.y.input + ys.x) * p.x.input + xs.x) * p.channels, &p);
#ifdef SPLIT
  const uint steps = part.count > 0 && p.split.partials == 0 ? cells : 0;
  const uint width = xs.y - xs.x, height = ys.y - ys.x;
  for (uint i = share.first; i < steps; i += share.stride) {
    const uint row = i / width, z = row / height;
    const int line = ((zs.x + z) * p.y.input + ys.x + row - z * height) * p.x.input;
    const int at = (line + xs.x + i - row * width) * p.channels;
    state = merge(state, state_of(READ(T, WORK, from + at, count), at, &p), &p);
  }
  local State shares[WORK_GROUP];
  if (!gather(&state, share, shares, TARGET(State, partials), &p) || part.count < 1) return;
#else
  for (int z = zs.x; z < zs.y; ++z) {
    for (int y = ys.x; y < ys.y; ++y) {
      const int line = (z * p.y.input + y) * p.x.input;
#ifdef PAIRS
      const Work left = READ(T, WORK, from + line + xs.x, 2 * count);
      const Work right = 2 * count > LANES ? READ(T, WORK, from + line + xs.x + LANES, 2 * count - LANES) : left;
      state = merge(state, state_of((Work)(left.even, right.even), 0, &p), &p);
      state = merge(state, state_of((Work)(left.odd, right.odd), 0, &p), &p);
#else
      for (int x = xs.x; x < xs.y; ++x) {
        const int at = (line + x) * p.channels;
        state = merge(state, state_of(READ(T, WORK, from + at, count), at, &p), &p);
      }
#endif
    }
  }
#endif

#ifdef MAXIMUM
  const Work result = output_of_maximum(state.value, &p);
#else
  const Work result = output_of_average(state.value, cells, (int3)(zs.z, ys.z, xs.z), &p);
#endif
  Result stored = CONVERT(RESULT, result);
  const struct Patch patch = {part.start, channel, 1, count};
  const struct Results results = RESULTS;
  write_results(&stored, &patch, &results, &p.epilogue);
#ifdef INDICES
  const intn where = state.where + lane_indices() + (int)(item % p.planes * item_size + channel);
  STORE(int, where, TARGET(int, indices) + part.start * p.channels + channel, count);
#endif
}
