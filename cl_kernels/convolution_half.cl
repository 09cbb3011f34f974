// Convolution in float16. convolution_loops.clh has the loops and the options.

#include "convolution_output.clh"

typedef ushort4 Word;
typedef PASTE(VALUE, 16) Weights;
#define WORD_ROWS 2
#define ADDS_BIAS

INLINE Word word_of(Values values) { return to_half_bits(CONVERT(float, values)); }

INLINE Weights weights_of(const int4* rows) {
  const ushort8 first = as_ushort8(rows[0]), second = as_ushort8(rows[1]);
  return (Weights)(WIDENED(first.lo), WIDENED(first.hi), WIDENED(second.lo), WIDENED(second.hi));
}

INLINE Sum multiply_add(Word word, Weights weights, Sum sum) {
  const Values v = WIDENED(word);
  sum += v.x * weights.s0123;
  sum += v.y * weights.s4567;
  sum += v.z * weights.s89ab;
  return sum + v.w * weights.scdef;
}

#include "convolution_loops.clh"

kernel void convolution_half(CONVOLUTION_ARGUMENTS) { convolve(CONVOLUTION_OPERANDS); }
