// Depthwise convolution in int8, uint8 or int16. depthwise_strip.clh has the loops and the options.

#include "depthwise_strip.clh"

kernel void depthwise_convolution_quantized(INPUT(input), INPUT(filter), INPUT(bias), RESULT_ARGUMENTS,
                                            struct ConvolutionParameters p, struct Span span) {
  convolve_depthwise(SOURCE(T, input), SOURCE(F, filter), SOURCE(uchar, bias), RESULTS, &p, span);
}
