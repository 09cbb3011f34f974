// Depthwise convolution in floating point. depthwise_strip.clh has the loops and the options.

#include "depthwise_strip.clh"

kernel void depthwise_convolution(INPUT(input), INPUT(filter), RESULT_ARGUMENTS, struct ConvolutionParameters p,
                                  struct Span span) {
  convolve_depthwise(SOURCE(T, input), SOURCE(F, filter), RESULTS, &p, span);
}
