// Convolution in float32. convolution_loops.clh has the loops and the options.

#include "convolution_output.clh"

#define WORD float4
#define WORD_ROWS 4
typedef WORD Word;

INLINE Word word_of(Result results) { return results; }

INLINE Sum multiply_add(Word word, int row, int4 entry, Sum sum) {
  return sum + (row == 0 ? word.x : row == 1 ? word.y : row == 2 ? word.z : word.w) * as_float4(entry);
}

#include "convolution_loops.clh"

kernel void convolution(CONVOLUTION_ARGUMENTS) { CONVOLUTION_BODY; }
