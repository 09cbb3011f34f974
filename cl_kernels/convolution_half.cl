// Convolution in float16, with vectors of 4 or 8 channels. convolution_loops.clh has the loops and the options.

#include "convolution_output.clh"

#define WORD uint2
#define WORD_ROWS (LANES / 2)
#define ADDS_BIAS
typedef WORD Word;

#ifdef SEPARABLE
INLINE Word word_of(Result results) { return as_uint2(to_half_bits(CONVERT(float, results))); }
#endif

INLINE PASTE(VALUE, 4) values_of(Word word) {
#if defined(HALF_SUMS)
  return as_half4(word);
#elif defined(HAS_FP16)
  return convert_float4(as_half4(word));
#else
  return vload_half4(0, (const half*)&word);
#endif
}

INLINE Sum multiply_add(Word word, int row, int4 entry, Sum sum) {
  const PASTE(VALUE, 4) v = values_of(word);
#if LANES == 8
  return sum + (row == 0 ? v.x : row == 1 ? v.y : row == 2 ? v.z : v.w) * WIDENED(as_ushort8(entry));
#else
  sum += (row == 0 ? v.x : v.z) * WIDENED(as_ushort4(entry.lo));
  return sum + (row == 0 ? v.y : v.w) * WIDENED(as_ushort4(entry.hi));
#endif
}

#include "convolution_loops.clh"

kernel void convolution_half(CONVOLUTION_ARGUMENTS) { CONVOLUTION_BODY; }
