#include "runtime/cpu/convolution/depthwise_packer.h"

#include <algorithm>

#include "core/integers.h"

namespace tandem {
namespace {

size_t size_of(DepthwiseWeights weights) {
  if (weights == DepthwiseWeights::f32) return 4;
  return weights == DepthwiseWeights::i16 ? 2 : 1;
}

/// The lane, counted across a block's four vectors, that holds the block's channel `index`.
int lane_of(const DepthwiseLayout& layout, int index) {
  return layout.interleaved ? index % 16 / 4 * (layout.channels / 4) + index / 16 * 4 + index % 4 : index;
}

}  // namespace

DepthwisePacker::DepthwisePacker(const Operation& operation, const DepthwiseKernel& kernel)
    : layout_(kernel.layout),
      facts_(operation),
      groups_per_column_(ceil_div(facts_.conv.height.taps, layout_.group)),
      weight_bytes_(size_of(layout_.weights)),
      group_bytes_(layout_.channels *
                   (layout_.group * weight_bytes_ + (layout_.weights == DepthwiseWeights::i8_offsets ? 1 : 0))),
      block_bytes_(group_bytes_ * groups_per_column_ * facts_.conv.width.taps +
                   layout_.channels * (facts_.is_float() ? 4 : 12)) {
  if (!facts_.is_float()) zero_point_ = flipped_zero_point(operation.input(), layout_.unsigned_input);
}

size_t DepthwisePacker::bytes() const { return block_bytes_ * ceil_div(facts_.conv.output_channels, layout_.channels); }

void DepthwisePacker::pack(FilterValues values, std::byte* packed) const {
  std::memset(packed, 0, bytes());
  const int32_t channels = facts_.conv.output_channels;
  const int32_t width = std::min(channels, layout_.channels);
  for (int32_t next = 0; next < channels; next += layout_.channels, packed += block_bytes_) {
    const int32_t first = std::min(next, channels - width);
    for (int index = 0; index < width; ++index) pack_lane(values, first + index, packed, lane_of(layout_, index));
  }
}

void DepthwisePacker::pack_lane(FilterValues values, int32_t channel, std::byte* block, int lane) const {
  const Convolution& conv = facts_.conv;
  const uint8_t flip = flip_to(facts_.type, false);
  uint32_t bias = values.bias_bits(channel);
  std::byte* group = block + 4 * layout_.channels;
  for (int32_t x = 0; x < conv.width.taps; ++x) {
    for (int32_t top = 0; top < conv.height.taps; top += layout_.group, group += group_bytes_) {
      for (int32_t row = 0; row < std::min(layout_.group, conv.height.taps - top); ++row) {
        const size_t from = conv.filter_index(channel, (top + row) * conv.width.taps + x, 0);
        const size_t to = lane * layout_.group + row;
        if (facts_.is_float()) {
          reinterpret_cast<float*>(group)[to] = static_cast<const float*>(values.filter)[from];
          continue;
        }
        const auto weight = static_cast<int8_t>(static_cast<const uint8_t*>(values.filter)[from] ^ flip);
        bias -= zero_point_ * (weight - facts_.zero_point);
        if (layout_.weights == DepthwiseWeights::i16) {
          reinterpret_cast<int16_t*>(group)[to] = static_cast<int16_t>(weight - facts_.zero_point);
        } else {
          group[to] = static_cast<std::byte>(weight);
        }
        if (layout_.weights == DepthwiseWeights::i8_offsets) {
          group[4 * layout_.channels + to % layout_.channels] = static_cast<std::byte>(-facts_.zero_point);
        }
      }
    }
  }
  reinterpret_cast<uint32_t*>(block)[lane] = bias;
  if (facts_.is_float()) return;
  auto* const scales = reinterpret_cast<int32_t*>(group);
  scales[lane] = facts_.multipliers[channel].mantissa;
  scales[layout_.channels + lane] = facts_.multipliers[channel].exponent + layout_.exponent_bias;
}

}  // namespace tandem
