// Quantize, Dequantize and OutputStage. Each is one ElementwiseKernel.

#include "runtime/cpu/ops/elementwise_kernel.h"

namespace tandem {
namespace {

ElementwiseCall quantize_call(const Operation& operation) {
  const TensorInfo& input = operation.input();
  const TensorInfo& output = operation.output();
  const bool recentres = is_8bit(input.type) && is_8bit(output.type) && input.type != output.type &&
                         input.quantization.scale() == output.quantization.scale();
  return {.op = is_float(input.type) ? ElementwiseOp::quantize
                : recentres          ? ElementwiseOp::recentre
                                     : ElementwiseOp::requantize,
          .parameters = {.requantization = requantization_of(input, output), .scale = output.quantization.scale()},
          .traversal = along_axis(input.shape, -1)};
}

ElementwiseCall dequantize_call(const Operation& operation) {
  const Quantization& q = operation.input().quantization;
  return {.op = ElementwiseOp::dequantize,
          .second = q ? SecondInput::scales : SecondInput::nothing,
          .parameters = {.requantization = {.input_zero_point = q.zero_point()}},
          .traversal = along_axis(operation.input().shape, q.is_per_channel() ? q.axis() : -1)};
}

ElementwiseCall output_stage_call(const Operation& operation) {
  const Shape& shape = operation.input().shape;
  const bool has_bias = operation.has_input(1);
  return {.op = ElementwiseOp::output_stage,
          .second = has_bias ? SecondInput::input : SecondInput::zero,
          .parameters = {.requantization = output_stage_of(operation)},
          .traversal = along_axis(shape, has_bias ? shape.rank() - 1 : -1)};
}

}  // namespace

const CpuOperator kQuantizeOperator{choose_elementwise<quantize_call>, list_tables<kElementwiseTables>};
const CpuOperator kDequantizeOperator{choose_elementwise<dequantize_call>, list_tables<kElementwiseTables>};
const CpuOperator kOutputStageOperator{choose_elementwise<output_stage_call>, list_tables<kElementwiseTables>};

}  // namespace tandem
