// Binary and Select, with broadcasting. Units are output elements, and a line is the innermost axis. An input that is
// broadcast along the line is read with a count of 1, which fills every lane with that element.

#include "any_type.clh"

#ifdef KERNEL_binary
// -DA, -DB, -DOUT  the element types, or -DANY_TYPE to take them as arguments
// -DWORK           the type that holds a result
// -DFLOATING, -DQUANTIZED, or neither for plain integers
#include "binary_kinds.clh"

kernel void binary(INPUT(a), INPUT(b), OUTPUT(output), struct BinaryParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const int2 at = offsets_of(&p.walk, part.line) + part.column * (int2)(p.step_a, p.step_b);
#ifdef ANY_TYPE
  const Work a = READ_ANY(WORK, SOURCE(uchar, a), p.types.input, at.x, p.step_a ? part.count : 1);
  const Work b = READ_ANY(WORK, SOURCE(uchar, b), p.types.input, at.y, p.step_b ? part.count : 1);
  WRITE_ANY(WORK, combine(a, b, &p), TARGET(uchar, output), p.types.output, part.start, part.count);
#else
  const Work a = p.step_a ? READ(A, WORK, SOURCE(A, a) + at.x, part.count) : READ(A, WORK, SOURCE(A, a) + at.x, 1);
  const Work b = p.step_b ? READ(B, WORK, SOURCE(B, b) + at.y, part.count) : READ(B, WORK, SOURCE(B, b) + at.y, 1);
  WRITE(OUT, combine(a, b, &p), TARGET(OUT, output) + part.start, part.count);
#endif
}
#endif

#ifdef KERNEL_choose
// Select. Its type is an integer of the elements' size.
kernel void choose(INPUT(condition), INPUT(a), INPUT(b), OUTPUT(output), struct ChoiceParameters p, struct Span span) {
  const struct Part part = part_of(span, get_global_id(0), LANES);
  if (part.count < 1) return;
  const int condition_at = offsets_of(&p.conditions, part.line).x + part.column * p.step_condition;
  const int2 at = offsets_of(&p.values, part.line) + part.column * (int2)(p.step_a, p.step_b);
  const longn holds = READ(uchar, long, SOURCE(uchar, condition) + condition_at, p.step_condition ? part.count : 1);
  const longn a = read_long(SOURCE(uchar, a), p.type, at.x, p.step_a ? part.count : 1);
  const longn b = read_long(SOURCE(uchar, b), p.type, at.y, p.step_b ? part.count : 1);
  write_long(holds != 0L ? a : b, TARGET(uchar, output), p.type, part.start, part.count);
}
#endif
