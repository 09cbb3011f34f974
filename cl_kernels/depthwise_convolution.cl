// Depthwise convolution in floating point. depthwise_strip.clh has the loops and the options.

#include "depthwise_strip.clh"

kernel void depthwise_convolution(INPUT(input), INPUT(filter), INPUT(bias), RESULT_ARGUMENTS,
                                  struct ConvolutionParameters p, struct Span span) {
  convolve_depthwise(SOURCE(T, input), SOURCE(F, filter), SOURCE(uchar, bias), RESULTS, &p, span);
}
