// Softmax, as core/ops/softmax.h defines it. Units are rows, and a team shares each.
//
// -DT, -DWORK  the element type, and the type of its exponentials
// -DQUANTIZED  for 8 bits, with a table of exponentials

#include "quantization.clh"

#ifdef QUANTIZED
#define TOTAL long
#define LOWEST INT_MIN

INLINE int4 exponential(int4 x, int largest, global const int* table, const struct SoftmaxParameters* p) {
  const int4 below = largest - x;
  return (int4)(table[below.x], table[below.y], table[below.z], table[below.w]);
}

typedef struct Factor Normaliser;

INLINE Normaliser normaliser_of(long total, const struct SoftmaxParameters* p) {
  const int k = 63 - (int)clz(total);
  const struct Factor factor = {((long)p->stage.factor.mantissa << 30) / (total >> (k - 30)),
                                p->stage.factor.exponent - k};
  const struct Factor zero = {0, 0};
  return factor.exponent < -31 ? zero : factor;
}

INLINE int4 normalise(int4 x, Normaliser by, const struct SoftmaxParameters* p) {
  return requantize_by(x, by, p->stage);
}
#else
#define TOTAL float
#define LOWEST (-INFINITY)

INLINE float4 exponential(float4 x, float largest, global const int* table, const struct SoftmaxParameters* p) {
  return exp((x - largest) * p->beta);
}

typedef float Normaliser;
INLINE Normaliser normaliser_of(float total, const struct SoftmaxParameters* p) { return 1 / total; }
INLINE float4 normalise(float4 x, Normaliser by, const struct SoftmaxParameters* p) { return x * by; }
#endif

typedef VECTOR(WORK) Work;

kernel void softmax(INPUT(input), INPUT(table), OUTPUT(output), struct SoftmaxParameters p, struct Span span) {
  const struct Team team = team_of(p.team, true);
  const struct Part part = part_of(span, team.task, 1);
  const int length = part.count > 0 ? p.length : 0;
  const int first = team.member * LANES;
  const int step = p.team * LANES;
  global const T* row = SOURCE(T, input) + part.start * p.length;
  local WORK maxima[WORK_GROUP];
  local TOTAL totals[WORK_GROUP];

  Work lanes = LOWEST;
  for (int i = first; i < length; i += step) lanes = max(lanes, READ(T, WORK, row + i, length - i));
  maxima[get_local_id(0)] = max(max(lanes.x, lanes.y), max(lanes.z, lanes.w));
  barrier(CLK_LOCAL_MEM_FENCE);
  WORK largest = LOWEST;
  for (int m = 0; m < p.team; ++m) largest = max(largest, maxima[team.first + m]);

  VECTOR(TOTAL) sums = 0;
  for (int i = first; i < length; i += step) {
    const Work terms = exponential(READ(T, WORK, row + i, length - i), largest, SOURCE(int, table), &p);
    sums += CONVERT(TOTAL, lane_indices() < length - i ? terms : (Work)0);
  }
  totals[get_local_id(0)] = sums.x + sums.y + sums.z + sums.w;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (first >= length) return;
  TOTAL total = 0;
  for (int m = 0; m < p.team; ++m) total += totals[team.first + m];

  const Normaliser normaliser = normaliser_of(total, &p);
  for (int i = first; i < length; i += step) {
    const Work terms = exponential(READ(T, WORK, row + i, length - i), largest, SOURCE(int, table), &p);
    WRITE(T, normalise(terms, normaliser, &p), TARGET(T, output) + part.start * p.length + i, length - i);
  }
}
