// Convolution whose int8 filter is widened as it is read: hybrid and int16. convolution_output.clh has the types, and
// convolution_loops.clh the loops and their options.

#include "convolution_output.clh"

#define WORD VECTOR(T)
#define WORD_ROWS 1
#define ADDS_BIAS
typedef WORD Word;

// So many products of 16 bits by 8 fit an int. Only the totals of such blocks take 64 bits.
#ifdef WIDE
#define SUM_BLOCK 256
#endif

INLINE Values multiply_add(Word word, int row, int4 entry, Values sum) {
  const Values v = WIDENED(word);
  const char16 w = as_char16(entry);
  sum += v.x * WIDENED(w.s048c);
  sum += v.y * WIDENED(w.s159d);
  sum += v.z * WIDENED(w.s26ae);
  return sum + v.w * WIDENED(w.s37bf);
}

#include "convolution_loops.clh"

kernel void convolution_mixed(CONVOLUTION_ARGUMENTS) { CONVOLUTION_BODY; }
