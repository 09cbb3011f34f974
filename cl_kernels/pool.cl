// Pooling over NDHWC, as core/ops/pool.h defines it. Units are output pixels, and a work-item computes LANES channels.
//
// Besides those of results.clh:
// -DMAXIMUM     rather than an average
// -DINDICES     with MAXIMUM
// -DPAIRS       one channel, pooled in disjoint pairs along each line. The lanes are then neighbouring pixels.

#include "results.clh"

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

INLINE Work finish_maximum(Work largest, const struct PoolParameters* p) {
  return p->same_quantization ? CLAMPED(int, largest, p->stage.low, p->stage.high) : requantized(largest, p->stage);
}

INLINE Work finish_average(Work sum, int cells, int3 divisors, const struct PoolParameters* p) {
  const int n = divisors.x * divisors.y * divisors.z;
  if (p->same_quantization) {
    sum += (n - cells) * p->stage.input_zero;
    const Work magnitude = CONVERT(int, divide(abs(sum) + (uint)n / 2, n));
    return CLAMPED(int, sum < 0 ? -magnitude : magnitude, p->stage.low, p->stage.high);
  }
  const int k = min(31 - clz(n), 31 + p->stage.factor.exponent);
  const struct Factor factor = {((ulong)p->stage.factor.mantissa << k) / (uint)n, p->stage.factor.exponent - k};
  return requantize_by(sum - cells * p->stage.input_zero, factor, p->stage);
}
#else
INLINE Work finish_maximum(Work largest, const struct PoolParameters* p) { return BOUNDED(WORK, largest, p->bounds); }

INLINE Work finish_average(Work sum, int cells, int3 divisors, const struct PoolParameters* p) {
  Work mean = sum / ((float)divisors.x * divisors.y * divisors.z);
  if (p->root_mean_square) mean = sqrt(mean);
  return BOUNDED(WORK, mean, p->bounds);
}
#endif

INLINE Work combine(Work result, Work value, const struct PoolParameters* p) {
#if defined(MAXIMUM) && defined(QUANTIZED)
  return max(result, value);
#elif defined(MAXIMUM)
  return fmax(result, value);
#elif defined(QUANTIZED)
  return result + value;
#else
  return result + (p->root_mean_square ? value * value : value);
#endif
}

kernel void pool(INPUT(input), RESULT_ARGUMENTS,
#ifdef INDICES
                 OUTPUT(indices),
#endif
                 struct PoolParameters p, struct Span span) {
  const uint id = get_global_id(0);
#ifdef PAIRS
  const struct Part part = part_of(span, id, LANES);
  const int channel = 0;
  const int count = part.count;
#else
  const uint vectors = (p.channels + LANES - 1) / LANES;
  const struct Part part = part_of(span, id / vectors, 1);
  const int channel = id % vectors * LANES;
  const int count = p.channels - channel;
#endif
  if (part.count < 1) return;
  const uint slice = (uint)part.line / (uint)p.y.output;
  const uint item = slice / (uint)p.z.output;
  const int3 zs = cells_of(p.z, slice - item * p.z.output, p.exclude_padding);
  const int3 ys = cells_of(p.y, part.line - slice * p.y.output, p.exclude_padding);
  const int3 xs = cells_of(p.x, part.column, p.exclude_padding);
  const int item_size = p.z.input * p.y.input * p.x.input * p.channels;
  global const T* from = SOURCE(T, input) + item * item_size + channel;

#ifdef MAXIMUM
  intn where = ((zs.x * p.y.input + ys.x) * p.x.input + xs.x) * p.channels;
#ifdef QUANTIZED
  Work result = INT_MIN;
#else
  Work result = (WORK)(-INFINITY);
#endif
#else
  Work result = 0;
#endif
  for (int z = zs.x; z < zs.y; ++z) {
    for (int y = ys.x; y < ys.y; ++y) {
      const int line = (z * p.y.input + y) * p.x.input;
#ifdef PAIRS
      const Work left = READ(T, WORK, from + line + xs.x, 2 * count);
      const Work right = 2 * count > LANES ? READ(T, WORK, from + line + xs.x + LANES, 2 * count - LANES) : left;
      result = combine(combine(result, (Work)(left.even, right.even), &p), (Work)(left.odd, right.odd), &p);
#else
      for (int x = xs.x; x < xs.y; ++x) {
        const int at = (line + x) * p.channels;
        const Work value = READ(T, WORK, from + at, count);
#ifdef INDICES
        where = value > result ? (intn)at : where;
#endif
        result = combine(result, value, &p);
      }
#endif
    }
  }

  #ifdef MAXIMUM
  result = finish_maximum(result, &p);
#else
  result = finish_average(result, (zs.y - zs.x) * (ys.y - ys.x) * (xs.y - xs.x), (int3)(zs.z, ys.z, xs.z), &p);
#endif
  write_result(result, part.start, channel, count, RESULTS, &p.ending);
#ifdef INDICES
  const int at = part.start * p.channels + channel;
  STORE(int, where + lane_indices() + (int)(item % p.planes * item_size + channel), TARGET(int, indices) + at, count);
#endif
}
