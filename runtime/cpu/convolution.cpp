#include "runtime/cpu/operators.h"

namespace tandem {

const CpuOperator kConvolutionOperator{is_one_of<Conv2D, DepthwiseConv2D, FullyConnected>,
                                       [](Chain, Selector&) { return Choice{}; }, [](RowList&) {}};

}  // namespace tandem
