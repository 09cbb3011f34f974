#include "graph/ir/work.h"

#include <algorithm>
#include <cmath>

#include "core/ops/convolution.h"
#include "core/ops/pool.h"
#include "graph/ir/queries.h"

namespace tandem {
namespace {

/// Every kernel does several at once.
constexpr double kStepsPerMultiplyAdd = 0.25;
/// To fill the table of a function of int16.
constexpr double kTableSteps = 1 << 18;

double count_of(const TensorInfo& info) {
  return info.type == DataType::none ? 0 : static_cast<double>(info.shape.elements());
}

/// The cells of a window that lie inside the input.
double window_of(const Pooling& pooling) {
  double cells = 1;
  for (const SlidingAxis& axis : {pooling.depth, pooling.height, pooling.width})
    cells *= std::min(axis.taps, axis.input);
  return cells;
}

/// What the operation does besides passing over its tensors once.
double further_steps(const Operation& operation) {
  const Op& op = *operation.op;
  const double inputs = count_of(operation.input());
  const double outputs = count_of(operation.output());
  if (is_convolution(op)) {
    const Convolution conv = convolution_of(operation);
    // A kernel computes whole vectors of channels, however few a group has.
    const double channels = conv.depthwise ? std::max(conv.output_channels, 16)
                                           : std::max(conv.group_outputs(), 16) * static_cast<double>(conv.groups);
    return static_cast<double>(conv.output_pixels()) * channels * conv.taps() * conv.group_inputs() *
           kStepsPerMultiplyAdd;
  }
  if (std::holds_alternative<Pool>(op)) return outputs * window_of(pooling_of(operation));
  if (std::holds_alternative<TopK>(op)) return inputs * std::log2(inputs + 2);
  if (std::holds_alternative<RealFft2D>(op)) return 2 * outputs * std::log2(outputs + 2);
  // Each box may be compared with each other, and in a detector for each class.
  if (std::holds_alternative<SuppressOverlaps>(op)) return inputs * inputs;
  if (std::holds_alternative<DecodeDetections>(op)) return (inputs + outputs) * count_of(operation.input(1));
  if (std::holds_alternative<Lstm>(op)) {
    double weights = 0;
    for (const Operand& input : operation.inputs.subspan(1)) weights += count_of(input.info);
    return weights * inputs / std::max(operation.input().shape[-1], 1);
  }
  const bool has_tables = std::holds_alternative<Unary>(op) || std::holds_alternative<Concatenate>(op);
  if (has_tables && operation.output().type == DataType::i16)
    return kTableSteps * static_cast<double>(operation.inputs.size());
  return 0;
}

}  // namespace

double steps_of(const Operation& operation) {
  double steps = 0;
  for (const TensorInfo& output : operation.outputs) steps += count_of(output);
  if (steps == 0) return 0;
  // These read only as much of their first input as they write.
  const bool picks = std::holds_alternative<Slice>(*operation.op) || std::holds_alternative<Gather>(*operation.op);
  for (const Operand& input : operation.inputs.subspan(picks ? 1 : 0)) steps += count_of(input.info);
  return steps + further_steps(operation);
}

}  // namespace tandem
