// Depthwise convolution in int8 or uint8. depthwise_strip.clh has the loops and the options.

#include "depthwise_strip.clh"

kernel void depthwise_convolution_quantized(INPUT(input), INPUT(filter), INPUT(bias), RESULT_ARGUMENTS,
                                            struct ConvolutionParameters p, struct Span span) {
  convolve_depthwise(SOURCE(T, input), SOURCE(T, filter), SOURCE(WORK, bias), RESULTS, &p, span);
}
