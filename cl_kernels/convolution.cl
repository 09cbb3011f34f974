// Convolution in float32. convolution_tile.clh has the loops and the options.

#include "convolution_output.clh"

typedef float4 Word;
typedef Sum Entries;
typedef float16 Weights;
#define WORD_ROWS 4
#define STEP_WORDS 1

INLINE Word padding_word(const struct ConvolutionParameters* p) { return 0; }

INLINE Word load_word(global const float* from, int count, const struct ConvolutionParameters* p) {
  return (Word)(from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, count > 3 ? from[3] : 0);
}

INLINE void load_step(global const float* from, Word* words, int stride) { words[0] = LOAD_DIRECT(float, from); }

INLINE Weights load_weights(global const Entries* from, int row_stride) {
  return (Weights)(from[0], from[row_stride], from[2 * row_stride], from[3 * row_stride]);
}

INLINE Sum multiply_add(Word word, Weights weights, Sum sum) {
  sum += word.x * weights.s0123;
  sum += word.y * weights.s4567;
  sum += word.z * weights.s89ab;
  return sum + word.w * weights.scdef;
}

#include "convolution_tile.clh"

kernel void convolution(INPUT(input), INPUT(filter), RESULT_ARGUMENTS, struct ConvolutionParameters p,
                        struct Span span) {
  local Sum shares[SHARES];
  convolve(SOURCE(T, input), SOURCE(Entries, filter), 0, RESULTS, shares, &p, span);
}
