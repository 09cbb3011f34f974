// Depthwise convolution in int8, uint8 or int16. depthwise_loops.clh has the loops and the options.

#include "depthwise_loops.clh"

kernel void depthwise_convolution_quantized(INPUT(input), INPUT(filter), INPUT(bias),
                                            FACTORS_ARGUMENT(factors) RESULT_ARGUMENTS, struct DepthwiseLaunch p,
                                            struct Span span) {
  convolve_depthwise(SOURCE(X, input), SOURCE(F, filter), SOURCE(uchar, bias), FACTORS(factors), (struct Results)RESULTS, &p, span);
}
