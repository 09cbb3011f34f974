// Convolution whose filter stays narrow in memory: hybrid, float16 and int16. convolution_output.clh has the types, and
// convolution_tile.clh the loops and their options.

#include "convolution_output.clh"

typedef VECTOR(T) Word;
typedef int4 Entries;
// For each of a word's inputs, its weights in four channels.
typedef struct {
  Values x, y, z, w;
} Weights;
#define STEP_WORDS 1

INLINE Word padding_word(const struct ConvolutionParameters* p) { return 0; }

INLINE Word load_word(global const T* from, int count, const struct ConvolutionParameters* p) {
  const T zero = 0;
  return (Word)(from[0], count > 1 ? from[1] : zero, count > 2 ? from[2] : zero, count > 3 ? from[3] : zero);
}

INLINE void load_step(global const T* from, Word* words, int stride) { words[0] = LOAD_DIRECT(T, from); }

#ifdef HALF
#define WORD_ROWS 2
INLINE Weights load_weights(global const Entries* from, int row_stride) {
  const ushort8 first = as_ushort8(from[0]), second = as_ushort8(from[row_stride]);
  return (Weights){WIDENED(first.even), WIDENED(first.odd), WIDENED(second.even), WIDENED(second.odd)};
}
#else
#define WORD_ROWS 1
INLINE Weights load_weights(global const Entries* from, int row_stride) {
  const char16 bytes = as_char16(from[0]);
  return (Weights){WIDENED(bytes.s048c), WIDENED(bytes.s159d), WIDENED(bytes.s26ae), WIDENED(bytes.s37bf)};
}
#endif

INLINE Sum multiply_add(Word word, Weights weights, Sum sum) {
  const Values v = WIDENED(word);
  return sum + CONVERT(WORK, v.x * weights.x + v.y * weights.y + v.z * weights.z + v.w * weights.w);
}

#include "convolution_tile.clh"

kernel void convolution_mixed(INPUT(input), INPUT(filter), INPUT(bias), RESULT_ARGUMENTS,
                              struct ConvolutionParameters p, struct Span span) {
  local Sum shares[SHARES];
  convolve(SOURCE(T, input), SOURCE(Entries, filter), SOURCE(uchar, bias), RESULTS, shares, &p, span);
}
