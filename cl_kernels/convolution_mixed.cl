// Convolution whose int8 filter is widened as it is read: hybrid and int16. convolution_output.clh has the types, and
// convolution_loops.clh the loops and their options.

#include "convolution_output.clh"

typedef VECTOR(T) Word;
// For each of a word's inputs, its weights in four channels.
typedef struct {
  Values x, y, z, w;
} Weights;
#define WORD_ROWS 1
#define ADDS_BIAS

INLINE Word word_of(Values values) { return CONVERT(T, values); }

INLINE Weights weights_of(const int4* rows) {
  const char16 bytes = as_char16(rows[0]);
  return (Weights){WIDENED(bytes.s048c), WIDENED(bytes.s159d), WIDENED(bytes.s26ae), WIDENED(bytes.s37bf)};
}

INLINE Sum multiply_add(Word word, Weights weights, Sum sum) {
  const Values v = WIDENED(word);
  return sum + CONVERT(SUM, v.x * weights.x + v.y * weights.y + v.z * weights.z + v.w * weights.w);
}

#include "convolution_loops.clh"

kernel void convolution_mixed(CONVOLUTION_ARGUMENTS) { convolve(CONVOLUTION_OPERANDS); }
