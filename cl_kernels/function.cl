// Unary and Cast, as core/ops/unary.h defines them. The kind of function and the types are arguments, so few programs
// are needed. Units are elements.

#include "any_type.clh"

#ifdef KERNEL_real_function
#include "real_functions.clh"

// From any type to any, through float32.
kernel void real_function(INPUT(input), OUTPUT(output), struct FunctionParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  floatn y = real_function_of(read_float(SOURCE(uchar, input), p.types.input, part.start, part.count), p.kind, p.alpha);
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
