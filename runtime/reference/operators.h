#pragma once

// One overload for each operator. Each writes the task's rows of its outputs.

#include "runtime/reference/task.h"

namespace tandem::reference {

void compute(const Conv2D& op, const Task& task);
void compute(const Conv3D& op, const Task& task);
void compute(const DepthwiseConv2D& op, const Task& task);
void compute(const FullyConnected& op, const Task& task);

void compute(const Pool& op, const Task& task);
void compute(const Reduce& op, const Task& task);
void compute(const Softmax& op, const Task& task);
void compute(const L2Normalize& op, const Task& task);
void compute(const MinMax& op, const Task& task);

void compute(const Binary& op, const Task& task);
void compute(const Unary& op, const Task& task);
void compute(const Select& op, const Task& task);
void compute(const Cast& op, const Task& task);
void compute(const Quantize& op, const Task& task);
void compute(const Dequantize& op, const Task& task);
void compute(const OutputStage& op, const Task& task);
void compute(const QuantizeMinMax& op, const Task& task);
void compute(const DequantizeMinMax& op, const Task& task);

void compute(const Reshape& op, const Task& task);
void compute(const Permute& op, const Task& task);
void compute(const Slice& op, const Task& task);
void compute(const Pad& op, const Task& task);
void compute(const Concatenate& op, const Task& task);
void compute(const Gather& op, const Task& task);
void compute(const Resize& op, const Task& task);

void compute(const ConvertColour& op, const Task& task);
void compute(const PrepareFrame& op, const Task& task);

}  // namespace tandem::reference
