// Convolutions, dense layers and matrix products.

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/integers.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

using enum BuiltinOperator;

/// For an operator of an input, weights and perhaps a bias.
Result<TensorIndex> emit_layer(const Mapper& mapper, const Op& op) {
  TANDEM_ASSIGN(const TensorIndex weights, signed_weights(mapper, mapper.tensor(1), mapper.input(0)));
  return weights == mapper.tensor(1) ? mapper.emit(op) : mapper.emit(op, {mapper.tensor(0), weights, mapper.tensor(2)});
}

template <class Convolution, class Table>
Result<TensorIndex> map_convolution(const Mapper& mapper, const Table& options) {
  Convolution op{.stride = {.height = options.stride_h(), .width = options.stride_w()},
                 .dilation = {.height = options.dilation_h(), .width = options.dilation_w()}};
  TANDEM_ASSIGN(op.padding, padding_of(options.padding()));
  TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  return emit_layer(mapper, op);
}

Result<TensorIndex> map_fully_connected(const Mapper& mapper, const FullyConnectedOptions& options) {
  if (options.weights_format() != 0) return unsupported("shuffled weights are not supported");
  if (options.quantization_scheme() != nullptr && options.quantization_scheme()->size() > 0) {
    return unsupported("a quantization scheme of the layer's own is not supported");
  }
  FullyConnected op{.keep_dims = options.keep_dims()};
  TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  return emit_layer(mapper, op);
}

Result<TensorIndex> map_conv_3d(const Mapper& mapper, const Conv3DOptions& options) {
  Conv3D op{.stride = {options.stride_d(), options.stride_h(), options.stride_w()},
            .dilation = {options.dilation_d(), options.dilation_h(), options.dilation_w()}};
  TANDEM_ASSIGN(op.padding, padding_of(options.padding()));
  TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  if (mapper.input(1).shape.rank() != 5)
    return invalid("the filter must be [KD,KH,KW,C,O], not ", mapper.input(1).shape);
  TANDEM_ASSIGN(const TensorIndex filter, mapper.add(Permute{{4, 0, 1, 2, 3}}, mapper.tensor(1)));
  return mapper.emit(op, {mapper.tensor(0), filter, mapper.tensor(2)});
}

/// Undoes with_one_scale() for a result that has the original's channels on `axis`, `times` over.
Result<TensorIndex> with_scales(const Mapper& mapper, TensorIndex tensor, const Quantization& original, int axis,
                                int32_t times = 1) {
  if (!original.is_per_channel()) return tensor;
  std::vector<float> scales;
  for (int32_t i = 0; i < times; ++i) scales.insert(scales.end(), original.scales().begin(), original.scales().end());
  return mapper.relabel(tensor, Quantization::per_channel(std::move(scales), axis));
}

Result<TensorIndex> swap_last_axes(const Mapper& mapper, TensorIndex tensor) {
  const int rank = mapper.info(tensor).shape.rank();
  Permute swap;
  std::swap(swap.order[rank - 1], swap.order[rank - 2]);
  return mapper.add(swap, tensor);
}

/// The leading axes that both sides broadcast to, followed by the last two of `own`.
Shape batched_shape(const Shape& own, const Shape& other) {
  Shape shape;
  for (int axis = -std::max(own.rank(), other.rank()); axis < 0; ++axis) {
    const int32_t extent = -axis <= own.rank() ? own[axis] : 1;
    shape.push_back(extent == 1 && axis < -2 && -axis <= other.rank() ? other[axis] : extent);
  }
  return shape;
}

Result<TensorIndex> map_batch_matmul(const Mapper& mapper, const BatchMatMulOptions& options) {
  const TensorInfo weights = mapper.input(1);
  if (mapper.input(0).shape.rank() < 2 || weights.shape.rank() < 2) return invalid("both inputs need at least 2 axes");
  if (weights.quantization.is_per_channel() &&
      weights.quantization.axis() != weights.shape.rank() - (options.transpose_right() ? 2 : 1)) {
    return unsupported("the second input's scales must run along the output's columns");
  }
  TensorIndex left = mapper.tensor(0);
  TANDEM_ASSIGN(TensorIndex right, with_one_scale(mapper, mapper.tensor(1)));
  if (options.transpose_left()) {
    TANDEM_ASSIGN(left, swap_last_axes(mapper, left));
  }
  if (!options.transpose_right()) {
    TANDEM_ASSIGN(right, swap_last_axes(mapper, right));
  }
  const Shape rows = mapper.info(left).shape;
  const Shape columns = mapper.info(right).shape;
  TANDEM_ASSIGN(left, broadcast(mapper, left, batched_shape(rows, columns)));
  const bool is_shared = columns.elements(0, columns.rank() - 2) == 1;
  TANDEM_ASSIGN(right, is_shared ? mapper.add(Reshape{{columns[-2], columns[-1]}}, right)
                                 : broadcast(mapper, right, batched_shape(columns, rows)));
  TANDEM_ASSIGN(right, with_scales(mapper, right, weights.quantization, mapper.info(right).shape.rank() - 2));
  return mapper.emit(FullyConnected{.keep_dims = true}, {left, right});
}

// A transposed convolution adds input i times tap k to output i * stride + k - crop. The outputs whose index is the
// same modulo the stride use the same taps, so each such phase is a plain convolution. All the phases run as one, with
// that many times the channels, and a shuffle interleaves them.

struct SpreadAxis {
  int32_t input, taps, stride;
  int32_t output = 0, crop = 0;

  int32_t phase_taps() const { return ceil_div(taps, stride); }
  int32_t pad_after() const {
    return static_cast<int32_t>(std::max<int64_t>(ceil_div(int64_t{crop} + output, stride) - input, 0));
  }
};

struct TransposedConvolution {
  TensorIndex input, filter, bias;
  SpreadAxis y, x;
  Activation activation;
};

Result<TransposedConvolution> describe_transposed(const Mapper& mapper, TensorIndex input, TensorIndex bias,
                                                  int32_t stride_y, int32_t stride_x) {
  const Shape image = mapper.info(input).shape;
  const TensorInfo filter = mapper.input(1);
  if (image.rank() != 4 || filter.shape.rank() != 4 || filter.shape.elements() == 0 || image[3] != filter.shape[3]) {
    return invalid("the input ", image, " and filter ", filter.shape, " must be [N,H,W,C] and [O,KH,KW,C]");
  }
  constexpr int32_t kLongestStride = 1024;
  if (std::min(stride_y, stride_x) < 1 || std::max(stride_y, stride_x) > kLongestStride) {
    return invalid("the strides must be from 1 to ", kLongestStride);
  }
  if (filter.quantization.is_per_channel() && filter.quantization.axis() != 0)
    return invalid("the filter's scales must run along axis 0");
  return TransposedConvolution{
      input, mapper.tensor(1), bias, {image[1], filter.shape[1], stride_y}, {image[2], filter.shape[2], stride_x}};
}

/// From [O,KH,KW,C] to [phase y, phase x, O; taps y; taps x; C], with each phase's taps reversed.
Result<TensorIndex> split_phases(const Mapper& mapper, const TransposedConvolution& conv) {
  const auto& [input, original, bias, y, x, activation] = conv;
  const TensorInfo info = mapper.info(original);
  const Shape& shape = info.shape;
  TANDEM_ASSIGN(TensorIndex filter, with_one_scale(mapper, original));
  TANDEM_ASSIGN(
      filter,
      mapper.add(Pad{.after = {0, y.phase_taps() * y.stride - y.taps, x.phase_taps() * x.stride - x.taps}}, filter));
  const Shape phased{product(y.stride * x.stride, shape[0]), y.phase_taps(), x.phase_taps(), shape[3]};
  TANDEM_ASSIGN(filter,
                shuffle(mapper, filter, {shape[0], y.phase_taps(), y.stride, x.phase_taps(), x.stride, shape[3]},
                        {2, 4, 0, 1, 3, 5}, phased));
  TANDEM_ASSIGN(filter, mapper.add(Slice{{0, phased[1] - 1, phased[2] - 1}, {1, -1, -1, 1}, phased}, filter));
  return with_scales(mapper, filter, info.quantization, 0, y.stride * x.stride);
}

Result<TensorIndex> emit_transposed(const Mapper& mapper, const TransposedConvolution& conv) {
  const SpreadAxis& y = conv.y;
  const SpreadAxis& x = conv.x;
  TANDEM_ASSIGN(const TensorIndex filter, split_phases(mapper, conv));
  const int32_t channels = mapper.info(conv.filter).shape[0];
  TensorIndex bias = conv.bias;
  if (bias != kAbsent) {
    TANDEM_ASSIGN(bias, with_one_scale(mapper, bias));
    TANDEM_ASSIGN(bias, broadcast(mapper, bias, {y.stride * x.stride, channels}));
  }
  const Conv2D phases{.padding = {.top = y.phase_taps() - 1,
                                  .bottom = y.pad_after(),
                                  .left = x.phase_taps() - 1,
                                  .right = x.pad_after()},
                      .activation = conv.activation};
  TANDEM_ASSIGN(TensorIndex result, mapper.emit(phases, {conv.input, filter, bias}));
  const Shape shape = mapper.info(result).shape;
  TANDEM_ASSIGN(result,
                shuffle(mapper, result, {shape[0], shape[1], shape[2], y.stride, x.stride * channels}, {0, 1, 3, 2, 4},
                        {shape[0], product(shape[1], y.stride), product(shape[2], x.stride), channels}));
  return mapper.add(Slice{.begin = {0, y.crop, x.crop}, .shape = {shape[0], y.output, x.output, channels}}, result);
}

Result<TensorIndex> map_transpose_conv(const Mapper& mapper, const TransposeConvOptions& options) {
  TANDEM_ASSIGN(TransposedConvolution conv, describe_transposed(mapper, mapper.tensor(2), mapper.tensor(3),
                                                                options.stride_h(), options.stride_w()));
  TANDEM_ASSIGN(conv.activation, activation_of(options.activation()));
  TANDEM_ASSIGN(const Padding padding, padding_of(options.padding()));
  TANDEM_ASSIGN(const std::vector<int32_t> shape, mapper.integers(0));
  if (shape.size() != 4 || shape[1] < 1 || shape[2] < 1 || shape[3] != mapper.input(1).shape[0]) {
    return invalid("the output's shape ", Shape(shape), " does not fit the filter ", mapper.input(1).shape);
  }
  conv.y.output = shape[1];
  conv.x.output = shape[2];
  for (SpreadAxis* axis : {&conv.y, &conv.x}) {
    // The padding of the convolution that this one is the transpose of.
    if (padding.same) axis->crop = std::max(axis->taps - 1 - (axis->output - 1) % axis->stride, 0) / 2;
  }
  return emit_transposed(mapper, conv);
}

/// MediaPipe's. Its options are three raw integers, and it works out the output's size itself.
Result<TensorIndex> map_transpose_conv_bias(const Mapper& mapper) {
  struct {
    int32_t padding, stride_x, stride_y;
  } options{};
  constexpr int32_t kSame = 1, kValid = 2;
  if (mapper.custom_options().size() < sizeof options) return invalid("the operator's options are too short");
  std::memcpy(&options, mapper.custom_options().data(), sizeof options);
  if (options.padding != kSame && options.padding != kValid)
    return invalid("there is no padding mode ", options.padding);
  TANDEM_ASSIGN(TransposedConvolution conv,
                describe_transposed(mapper, mapper.tensor(0), mapper.tensor(2), options.stride_y, options.stride_x));
  for (SpreadAxis* axis : {&conv.y, &conv.x}) {
    const int32_t padding =
        options.padding == kSame ? std::max(axis->taps - 1 - (axis->input - 1) % axis->stride, 0) : 0;
    axis->output = product(int64_t{axis->input - 1} * axis->stride + axis->taps - padding, 1);
    axis->crop = padding / 2;
  }
  return emit_transposed(mapper, conv);
}

constexpr Mapping kConvolutionMappings[] = {
    builtin<map_convolution<Conv2D, Conv2DOptions>>(
        CONV_2D, 8,
        TANDEM_OPTIONS(Conv2DOptions, mode(T::VT_PADDING), word(T::VT_STRIDE_W), word(T::VT_STRIDE_H),
                       choice(T::VT_ACTIVATION), word(T::VT_DILATION_W), word(T::VT_DILATION_H))),
    builtin<map_convolution<DepthwiseConv2D, DepthwiseConv2DOptions>>(
        DEPTHWISE_CONV_2D, 7,
        TANDEM_OPTIONS(DepthwiseConv2DOptions, mode(T::VT_PADDING), word(T::VT_STRIDE_W), word(T::VT_STRIDE_H),
                       skip_word(), choice(T::VT_ACTIVATION), word(T::VT_DILATION_W), word(T::VT_DILATION_H))),
    builtin<map_fully_connected>(
        FULLY_CONNECTED, 17,
        TANDEM_OPTIONS(FullyConnectedOptions, choice(T::VT_ACTIVATION), choice(T::VT_WEIGHTS_FORMAT),
                       flag(T::VT_KEEP_DIMS), skip_flag(), skip_word(), blob(T::VT_QUANTIZATION_SCHEME))),
    builtin<map_conv_3d>(CONV_3D, 1,
                         TANDEM_OPTIONS(Conv3DOptions, mode(T::VT_PADDING), word(T::VT_STRIDE_W), word(T::VT_STRIDE_H),
                                        word(T::VT_STRIDE_D), word(T::VT_DILATION_W), word(T::VT_DILATION_H),
                                        word(T::VT_DILATION_D), choice(T::VT_ACTIVATION))),
    builtin<map_batch_matmul>(
        BATCH_MATMUL, 5, TANDEM_OPTIONS(BatchMatMulOptions, flag(T::VT_TRANSPOSE_LEFT), flag(T::VT_TRANSPOSE_RIGHT))),
    builtin<map_transpose_conv>(TRANSPOSE_CONV, 5,
                                TANDEM_OPTIONS(TransposeConvOptions, mode(T::VT_PADDING), word(T::VT_STRIDE_W),
                                               word(T::VT_STRIDE_H), choice(T::VT_ACTIVATION))),
    custom<map_transpose_conv_bias>("Convolution2DTransposeBias"),
};

}  // namespace

std::span<const Mapping> convolution_mappings() { return kConvolutionMappings; }

}  // namespace tandem::tflite
