// Elementwise operators of two broadcast inputs. Units are output elements.
//
// -DA, -DB, -DOUT  the element types
// -DWORK           the type that holds a result exactly
// -DFLOATING, -DQUANTIZED, or neither for plain integers

#include "quantization.clh"

typedef VECTOR(WORK) Work;

INLINE Work exact(Work a, Work b, int kind) {
  switch (kind) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    default: return a * b;
  }
}

INLINE Work combine(Work a, Work b, const struct Arithmetic* p) {
#if defined(QUANTIZED)
  if (p->kind != kMultiply) return quantized_sum(a, b, p->kind == kSubtract, p);
  const intn product = (a - p->a_zero) * (b - p->b_zero);
  return sizeof(A) == 1 ? requantize_small(product, p->stage) : requantize_by(product, p->stage.factor, p->stage);
#elif defined(FLOATING)
  const Work result = exact(a, b, p->kind);
  return BOUNDED(WORK, result, p->bounds);
#else
  Work result = exact(a, b, p->kind);
  if (p->wrap) result = CONVERT(WORK, CONVERT(OUT, result));
  return CLAMPED(WORK, result, p->stage.low, p->stage.high);
#endif
}

kernel void binary(INPUT(a), INPUT(b), OUTPUT(output), struct BinaryParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const int2 at = offsets_of(&p.walk, part.line) + part.column * (int2)(p.step_a, p.step_b);
  // Reading one element fills every lane with it.
  const Work a = p.step_a ? READ(A, WORK, SOURCE(A, a) + at.x, part.count) : READ(A, WORK, SOURCE(A, a) + at.x, 1);
  const Work b = p.step_b ? READ(B, WORK, SOURCE(B, b) + at.y, part.count) : READ(B, WORK, SOURCE(B, b) + at.y, 1);
  WRITE(OUT, combine(a, b, &p.arithmetic), TARGET(OUT, output) + part.start, part.count);
}
