#include "core/ops/convolution.h"

#include "core/ops/quantize.h"
#include "runtime/reference/operators.h"

namespace tandem::reference {
namespace {

/// The sum of (x - its zero point) * (w - its zero point) for one channel of the output pixel {batch, y, x}.
template <class T, class Sum>
Sum sum_of_products(const Convolution& conv, const Elements& input, const Elements& filter, const Coordinates& pixel,
                    int32_t channel) {
  const Sum input_zero = input.info().quantization.zero_point();
  const Sum filter_zero = filter.info().quantization.zero_point();
  const int32_t depth = conv.group_inputs();
  const int32_t first_input = channel / conv.group_outputs() * depth;
  Sum sum = 0;
  for (int32_t tap_y = 0; tap_y < conv.height.taps; ++tap_y) {
    for (int32_t tap_x = 0; tap_x < conv.width.taps; ++tap_x) {
      const int32_t y = conv.height.position(pixel[1], tap_y);
      const int32_t x = conv.width.position(pixel[2], tap_x);
      if (!conv.height.is_inside(y) || !conv.width.is_inside(x)) continue;
      const int32_t cell = (pixel[0] * conv.height.input + y) * conv.width.input + x;
      const T* values = input.as<T>() + cell * conv.input_channels + first_input;
      const T* weights = filter.as<T>() + conv.filter_index(channel, tap_y * conv.width.taps + tap_x, 0);
      for (int32_t i = 0; i < depth; ++i) sum += (values[i] - input_zero) * (weights[i] - filter_zero);
    }
  }
  return sum;
}

void convolve(const Task& task) {
  const Operation& operation = task.operation();
  const Convolution conv = convolution_of(operation);
  const Elements input = task.input();
  const Elements filter = task.input(kFilterInput);
  const Elements output = task.output();
  const bool has_bias = operation.has_input(kBiasInput);
  const Shape pixels{conv.batch, conv.height.output, conv.width.output};
  const Indices share = task.share(conv.output_channels);
  const auto integer_sum =
      input.info().type == DataType::u8 ? sum_of_products<uint8_t, int64_t> : sum_of_products<int8_t, int64_t>;

  for (int32_t channel = 0; channel < conv.output_channels; ++channel) {
    const Requantization requantize{.multiplier = channel_multiplier(operation, channel),
                                    .output_zero_point = output.info().quantization.zero_point(),
                                    .range = activation_range(conv.activation, output.info())};
    for (const int64_t pixel : share) {
      const Coordinates at = coordinates_of(pixel, pixels);
      const int64_t index = pixel * conv.output_channels + channel;
      if (is_float(input.info().type)) {
        const double bias = has_bias ? task.input(kBiasInput).real(channel) : 0;
        const double sum = bias + sum_of_products<float, double>(conv, input, filter, at, channel);
        output.set_real(index, activate(static_cast<float>(sum), conv.activation));
      } else {
        const int64_t bias = has_bias ? task.input(kBiasInput).integer(channel) : 0;
        output.set_integer(index,
                           requantize(static_cast<int32_t>(bias + integer_sum(conv, input, filter, at, channel))));
      }
    }
  }
}

}  // namespace

void compute(const Conv2D& /*op*/, const Task& task) { convolve(task); }
void compute(const DepthwiseConv2D& /*op*/, const Task& task) { convolve(task); }
void compute(const FullyConnected& /*op*/, const Task& task) { convolve(task); }

}  // namespace tandem::reference
