// Depthwise convolution in floating point. depthwise_loops.clh has the loops and the options.

#include "depthwise_loops.clh"

kernel void depthwise_convolution(INPUT(input), INPUT(filter), INPUT(bias), FACTORS_ARGUMENT(factors) RESULT_ARGUMENTS,
                                  struct DepthwiseLaunch p, struct Span span) {
  convolve_depthwise(SOURCE(X, input), SOURCE(F, filter), SOURCE(uchar, bias), FACTORS(factors), (struct Results)RESULTS, &p, span);
}
