// Depthwise convolution in int8, uint8 or int16. depthwise_loops.clh has the loops and the options.

#include "depthwise_loops.clh"

kernel void depthwise_convolution_quantized(DEPTHWISE_ARGUMENTS) { DEPTHWISE_BODY; }
