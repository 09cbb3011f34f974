// Convolutions and dense layers.

#include "core/errors.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

template <class Convolution, class Table>
Result<TensorIndex> map_convolution(const Mapper& mapper) {
  const auto& options = mapper.options<Table>();
  Convolution op{.stride = {.height = options.stride_h(), .width = options.stride_w()},
                 .dilation = {.height = options.dilation_h(), .width = options.dilation_w()}};
  TANDEM_ASSIGN(op.padding, padding_of(options.padding()));
  TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  return mapper.emit(op);
}

Result<TensorIndex> map_fully_connected(const Mapper& mapper) {
  const auto& options = mapper.options<FullyConnectedOptions>();
  if (options.weights_format() != 0) return unsupported("shuffled weights are not supported");
  FullyConnected op{.keep_dims = options.keep_dims()};
  TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  return mapper.emit(op);
}

constexpr Mapping kMappings[] = {
    {BuiltinOperator::CONV_2D, map_convolution<Conv2D, Conv2DOptions>},
    {BuiltinOperator::DEPTHWISE_CONV_2D, map_convolution<DepthwiseConv2D, DepthwiseConv2DOptions>},
    {BuiltinOperator::FULLY_CONNECTED, map_fully_connected},
};

}  // namespace

std::span<const Mapping> convolution_mappings() { return kMappings; }

}  // namespace tandem::tflite
