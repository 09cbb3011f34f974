#pragma once

// Conv2D, Conv3D, DepthwiseConv2D and FullyConnected: one sum of products, with several ways to lay out the filter.
// A row of their output is one line of one image, and for FullyConnected one result vector.

#include "core/ops/schema.h"
#include "core/ops/sliding_window.h"
#include "core/quantization.h"

namespace tandem {

/// Indices of the inputs.
inline constexpr size_t kFilterInput = 1;
inline constexpr size_t kBiasInput = 2;

/// A longer sum loses too much in half precision, and could overflow it.
inline constexpr int64_t kLongestHalfSum = 4096;

/// The combinations of types that tandem/ops.h lists.
enum class ConvArithmetic : uint8_t {
  f32,
  hybrid,  ///< As f32, with each weight taken as float(stored) * scale.
  f16,
  int8,   ///< Or uint8: 32-bit sums, then rescale().
  int16,  ///< 64-bit sums, then rescale_wide().
};

/// Any of them as a grouped 3-D convolution. FullyConnected is a batch of 1x1 images, or with a batch of weights, of
/// images that are one pixel wide.
struct Convolution {
  int32_t batch = 1;
  SlidingAxis depth, height, width;
  int32_t input_channels = 1;
  int32_t output_channels = 1;
  int32_t groups = 1;
  /// The filter is [taps, output channels] rather than [output channels, taps, input channels of a group].
  bool depthwise = false;
  /// Each image has a filter of its own, filter_elements() after the last. They share the bias and the scale.
  bool filter_per_image = false;
  Activation activation;

  int32_t taps() const { return depth.taps * height.taps * width.taps; }
  int32_t group_inputs() const { return input_channels / groups; }
  int32_t group_outputs() const { return output_channels / groups; }
  size_t filter_elements() const { return static_cast<size_t>(output_channels) * taps() * group_inputs(); }
  int64_t output_pixels() const { return int64_t{batch} * depth.output * height.output * width.output; }
  /// Whether each output pixel reads the input pixel of the same index and no other.
  bool is_pointwise() const { return depth.is_identity() && height.is_identity() && width.is_identity(); }
  /// Where the filter holds a weight; `input` counts within the output's group.
  size_t filter_index(size_t output, size_t tap, size_t input) const {
    return depthwise ? tap * output_channels + output : (output * taps() + tap) * group_inputs() + input;
  }
};

inline OpSchema schema_of(const Conv3D& /*op*/) { return {"CONV_3D", 2, 1}; }
inline OpSchema schema_of(const Conv2D& /*op*/) { return {"CONV_2D", 2, 1}; }
inline OpSchema schema_of(const DepthwiseConv2D& /*op*/) { return {"DEPTHWISE_CONV_2D", 2, 1}; }
inline OpSchema schema_of(const FullyConnected& /*op*/) { return {"FULLY_CONNECTED", 2, 1}; }

inline int64_t rows_of(const FullyConnected& /*op*/, const Operation& operation) {
  return operation.output().shape.elements() / operation.output().shape[-1];
}

Status infer(const Conv2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Conv3D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const DepthwiseConv2D& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const FullyConnected& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// For an operation of one of these kinds.
Convolution convolution_of(const Operation& operation);
ConvArithmetic convolution_arithmetic(const Operation& operation);
/// Whether any operation is a FullyConnected whose weights are int16 too, as when two activations are multiplied.
bool is_int16_product(const Operation& operation);

/// What takes a quantized convolution's accumulator for one output channel to the output's scale.
Multiplier channel_multiplier(const Operation& operation, int32_t channel);

}  // namespace tandem
