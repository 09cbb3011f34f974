// Unary and Cast, as core/ops/unary.h defines them. Units are elements.

#include "any_type.clh"

#ifdef KERNEL_real_function
// x times a gate between 0 and 1 that closes faster than x grows.
INLINE floatn gated(floatn x, floatn gate) { return gate == 0.0f ? (floatn)0 : x * gate; }
INLINE floatn logistic(floatn x) { return 1 / (1 + exp(-x)); }

// -DLONG_FUNCTIONS selects those whose code and registers would burden the others.
INLINE floatn evaluate(floatn x, const struct FunctionParameters* p) {
  switch (p->kind) {
#ifdef LONG_FUNCTIONS
    case kSin: return sin(x);
    case kCos: return cos(x);
    case kGelu: return gated(x, erfc(x * -M_SQRT1_2_F) * 0.5f);
#else
    case kAbs: return fabs(x);
    case kNegate: return -x;
    case kSign: return x > 0.0f ? (floatn)1 : x < 0.0f ? (floatn)(-1) : x;
    case kSquare: return x * x;
    case kSqrt: return sqrt(x);
    case kRsqrt: return rsqrt(x);
    case kExp: return exp(x);
    case kLog: return log(x);
    case kFloor: return floor(x);
    case kCeil: return ceil(x);
    case kRound: return rint(x);
    case kLogistic: return logistic(x);
    case kTanh: return tanh(x);
    case kElu: return x < 0.0f ? expm1(x) : x;
    // (1 + tanh(u)) / 2 is logistic(2u).
    case kGeluTanh: return gated(x, logistic(M_2_SQRTPI_F * M_SQRT2_F * (x + 0.044715f * x * x * x)));
    case kHardSwish: return x <= -3.0f ? (floatn)0 : x * fmin(x * (1.0f / 6) + 0.5f, 1.0f);
    case kLeakyRelu: return x < 0.0f ? x * p->alpha : x;
#endif
    default: return x;
  }
}

// From any type to any, through float32.
kernel void real_function(INPUT(input), OUTPUT(output), struct FunctionParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  floatn y = evaluate(read_float(SOURCE(uchar, input), p.types.input, part.start, part.count), &p);
  y = BOUNDED(float, y, p.bounds);
  if (p.types.output == kFloat || p.types.output == kHalf || p.types.output == kBool) {
    write_float(y, TARGET(uchar, output), p.types.output, part.start, part.count);
  } else {
    const longn whole = CONVERT_SATURATING(long, isnan(y) ? (floatn)0 : y);
    write_long(within(whole, p.range), TARGET(uchar, output), p.types.output, part.start, part.count);
  }
}
#endif

#ifdef KERNEL_integer_function
INLINE longn evaluate(longn x, int kind) {
  switch (kind) {
    case kAbs: return x < 0L ? WRAPPING((longn)0, -, x) : x;
    case kNegate: return WRAPPING((longn)0, -, x);
    case kSign: return CLAMPED(long, x, -1, 1);
    case kSquare: return WRAPPING(x, *, x);
    case kLogicalNot: return TRUTH(long, x == 0L);
    default: return x;
  }
}

kernel void integer_function(INPUT(input), OUTPUT(output), struct FunctionParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const longn y = evaluate(read_long(SOURCE(uchar, input), p.types.input, part.start, part.count), p.kind);
  write_long(within(wrapped_to(p.types.output, y), p.range), TARGET(uchar, output), p.types.output, part.start,
             part.count);
}
#endif

#ifdef KERNEL_look_up
// -DT  uchar or ushort. The table has an entry for each pattern of its bits.
kernel void look_up(INPUT(input), INPUT(table), OUTPUT(output), struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  LANES_OF(T) v;
  v.vector = LOAD(T, SOURCE(T, input) + part.start, part.count);
  UNROLL for (int i = 0; i < LANES; ++i) v.lane[i] = SOURCE(T, table)[v.lane[i]];
  STORE(T, v.vector, TARGET(T, output) + part.start, part.count);
}
#endif
