// Convolution in float32. convolution_loops.clh has the loops and the options.

#include "convolution_output.clh"

typedef float4 Word;
typedef float16 Weights;
#define WORD_ROWS 4

INLINE Word word_of(Values values) { return values; }

INLINE Weights weights_of(const int4* rows) { return as_float16((int16)(rows[0], rows[1], rows[2], rows[3])); }

INLINE Sum multiply_add(Word word, Weights weights, Sum sum) {
  sum += word.x * weights.s0123;
  sum += word.y * weights.s4567;
  sum += word.z * weights.s89ab;
  return sum + word.w * weights.scdef;
}

#include "convolution_loops.clh"

kernel void convolution(CONVOLUTION_ARGUMENTS) { convolve(CONVOLUTION_OPERANDS); }
