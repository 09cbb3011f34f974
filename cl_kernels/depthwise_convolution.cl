// Depthwise convolution in floating point. depthwise_loops.clh has the loops and the options.

#include "depthwise_loops.clh"

kernel void depthwise_convolution(DEPTHWISE_ARGUMENTS) { DEPTHWISE_BODY; }
