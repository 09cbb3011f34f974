#pragma once

// The ColourKernels and FrameKernels of colour.h, for any vector layer V.

#include "core/microkernels/colour.h"
#include "core/microkernels/simd/lanes.h"
#include "core/microkernels/simd/shuffles.h"

namespace tandem {

/// What chroma adds to each of R, G and B, with the rounding and the black level. u and v are centred on 0.
template <class V, class I32 = typename V::I32>
TANDEM_INLINE Several<I32, 3> chroma_terms(const ColourCoefficients& k, I32 u, I32 v) {
  const I32 base = V::splat((1 << (kColourBits - 1)) - k.luma * k.black);
  return {base + v * k.red_v, base + u * k.green_u + v * k.green_v, base + u * k.blue_u};
}

/// The even and the odd bytes of a vector.
template <class V>
TANDEM_INLINE Several<typename V::I16, 2> split_bytes(const uint8_t* from) {
  const auto pairs = V::template read<typename V::U16>(from);
  return {V::template as<typename V::I16>(pairs & 255), V::template as<typename V::I16>(pairs >> 8)};
}

template <class V>
TANDEM_INLINE auto join_bytes(typename V::I16 even, typename V::I16 odd) {
  return V::template as<typename V::U8>(V::template as<typename V::U16>(even) | V::template as<typename V::U16>(odd)
                                                                                    << 8);
}

/// V::kBytes pixels. The even and the odd ones have the same chroma in the same lanes.
template <class V, int kChannels>
TANDEM_INLINE void convert_block(const ColourCoefficients& k, const uint8_t* luma,
                                 const Several<typename V::I32, 3> (&terms)[2], uint8_t* to) {
  const auto pixels = split_bytes<V>(luma);
  const auto level = [&](int parity, int channel) TANDEM_INLINE_LAMBDA {
    const auto y = V::widen(pixels.part[parity]);
    const auto half = [&](int i)
                          TANDEM_INLINE_LAMBDA { return (y.part[i] * k.luma + terms[i].part[channel]) >> kColourBits; };
    return clamp_to<V, int16_t>(V::narrow_to_i16(half(0), half(1)), {0, 255});
  };
  Several<typename V::U8, kChannels> channels;
  TANDEM_UNROLL
  for (int i = 0; i < kChannels; ++i)
    channels.part[i] = i < 3 ? join_bytes<V>(level(0, i), level(1, i)) : V::splat(uint8_t{255});
  store_interleaved<V>(to, channels);
}

template <class V, int kChannels>
void convert_to_rgb(const ColourArgs& arguments) {
  const ColourArgs args = arguments;
  const ColourCoefficients& k = args.coefficients;
  using Source = Overhang<V, uint8_t, V::kBytes>;
  using Target = Overhang<V, uint8_t, kChannels * V::kBytes>;
  Source chroma(args.chroma + args.width);
  Source luma[] = {Source(args.luma[0] + args.width), Source(args.luma[1] + args.width)};
  Target target[] = {Target(args.output[0][0] + kChannels * args.width),
                     Target(args.output[1][0] + kChannels * args.width)};
  for (size_t x = 0; x < args.width; x += V::kBytes) {
    const auto pairs = split_bytes<V>(chroma.source(args.chroma + x));
    const auto u = V::widen((k.u_index == 0 ? pairs.part[0] : pairs.part[1]) - 128);
    const auto v = V::widen((k.u_index == 0 ? pairs.part[1] : pairs.part[0]) - 128);
    const Several<typename V::I32, 3> terms[] = {chroma_terms<V>(k, u.part[0], v.part[0]),
                                                 chroma_terms<V>(k, u.part[1], v.part[1])};
    for (int line = 0; line < 2; ++line) {
      uint8_t* const to = args.output[line][0] + kChannels * x;
      convert_block<V, kChannels>(k, luma[line].source(args.luma[line] + x), terms, target[line].target(to));
      target[line].commit(to);
    }
  }
}

template <class V>
void convert_to_planes(const ColourArgs& args) {
  const size_t width = args.width;
  Overhang<V, uint8_t, V::kBytes> source(args.chroma + width);
  for (int byte = 0; byte < 2; ++byte) {
    const int plane = byte == args.coefficients.u_index ? 1 : 2;
    uint8_t* const to = args.output[0][plane];
    Overhang<V, uint8_t, V::kBytes> target(to + width);
    for (size_t x = 0; x < width; x += V::kBytes) {
      const auto pairs = split_bytes<V>(source.source(args.chroma + x));
      const auto values = byte == 0 ? pairs.part[0] : pairs.part[1];
      V::store(target.target(to + x), join_bytes<V>(values, values));
      target.commit(to + x);
    }
    __builtin_memcpy(args.output[1][plane], to, width);
  }
  for (int line = 0; line < 2; ++line) __builtin_memcpy(args.output[line][0], args.luma[line], width);
}

/// The four taps of V::kBytes output pixels, by line and then column. Each is its luma, with its chroma pair above.
template <class V>
struct FrameBlock {
  int32_t taps[2][2][V::kBytes] = {};
  int32_t weights[V::kBytes] = {};

  TANDEM_INLINE void gather(const FrameArgs& args, const PlaneTap* columns, size_t count) {
    for (size_t x = 0; x < count; ++x) {
      const PlaneTap column = columns[x];
      weights[x] = column.weight;
      TANDEM_UNROLL
      for (int tap = 0; tap < 4; ++tap) {
        const auto chroma =
            V::template read<uint16_t>(args.chroma + args.line.chroma[tap / 2] + column.chroma[tap % 2]);
        taps[tap / 2][tap % 2][x] = args.luma[args.line.luma[tap / 2] + column.luma[tap % 2]] | chroma << 8;
      }
    }
  }

  /// R, G and B with kBlendBits fraction bits, for the pixels from x on.
  TANDEM_INLINE Several<typename V::I32, 3> blend(const FrameArgs& args, int x) const {
    using I32 = typename V::I32;
    using Rgb = Several<I32, 3>;
    const ColourCoefficients& k = args.coefficients;
    const auto convert = [&](int line, int column) TANDEM_INLINE_LAMBDA {
      const I32 tap = V::load(&taps[line][column][x]);
      Rgb rgb = chroma_terms<V>(k, (tap >> (8 + 8 * k.u_index) & 255) - 128, (tap >> (16 - 8 * k.u_index) & 255) - 128);
      TANDEM_UNROLL
      for (I32& value : rgb.part) value = clamp_to<V, int32_t>((value + (tap & 255) * k.luma) >> kColourBits, {0, 255});
      return rgb;
    };
    const auto mix = [](Rgb first, const Rgb& second, I32 weight) TANDEM_INLINE_LAMBDA {
      TANDEM_UNROLL
      for (int i = 0; i < 3; ++i)
        first.part[i] = (first.part[i] << kWeightBits) + (second.part[i] - first.part[i]) * weight;
      return first;
    };
    const I32 weight = V::load(weights + x);
    Rgb rgb = mix(mix(convert(0, 0), convert(0, 1), weight), mix(convert(1, 0), convert(1, 1), weight),
                  V::splat(args.line.weight));
    constexpr int kExcess = 2 * kWeightBits - kBlendBits;
    TANDEM_UNROLL
    for (I32& value : rgb.part) value = (value + (1 << (kExcess - 1))) >> kExcess;
    return rgb;
  }
};

template <class V, class T>
TANDEM_INLINE void normalise_block(const FrameArgs& args, Several<typename V::I32, 4> (&planes)[3], T* to) {
  Several<typename V::template Of<T>, 3> channels;
  for (size_t part = 0; part < sizeof(T); ++part) {
    for (int i = 0; i < 3; ++i) {
      if constexpr (kIsReal<T>) {
        channels.part[i] = (V::to_float(planes[i].part[part]) - args.mean[i]) * args.gain[i];
      } else {
        const Requantization& q = args.requantization[i];
        for (auto& value : planes[i].part) value -= q.input_zero_point;
        rescale_lanes<V>(planes[i], q.multiplier);
        channels.part[i] = narrow_quantized<V, T>(planes[i].part, q.output_zero_point, q.range);
      }
    }
    store_interleaved<V>(to + part * 3 * V::kLanes, channels);
  }
}

template <class V, class T>
void prepare_line(const FrameArgs& arguments) {
  const FrameArgs args = arguments;
  T* const output = static_cast<T*>(args.output);
  Overhang<V, T, 3 * V::kBytes> target(output + 3 * args.width);
  FrameBlock<V> block;
  for (size_t x = 0; x < args.width; x += V::kBytes) {
    block.gather(args, args.columns + x, V::min(args.width - x, size_t{V::kBytes}));
    Several<typename V::I32, 4> planes[3];
    for (int part = 0; part < 4; ++part) {
      const auto rgb = block.blend(args, part * V::kLanes);
      TANDEM_UNROLL
      for (int i = 0; i < 3; ++i) planes[i].part[part] = rgb.part[i];
    }
    normalise_block<V>(args, planes, target.target(output + 3 * x));
    target.commit(output + 3 * x);
  }
}

template <class V>
constexpr ColourKernel kColourKernels[] = {
    {kernel_info<V>("colour_rgb888"), PixelFormat::rgb888, convert_to_rgb<V, 3>},
    {kernel_info<V>("colour_rgba8888"), PixelFormat::rgba8888, convert_to_rgb<V, 4>},
    {kernel_info<V>("colour_yuv444"), PixelFormat::yuv444, convert_to_planes<V>},
};

template <class V>
constexpr FrameKernel kFrameKernels[] = {
    {kernel_info<V>("prepare_frame_f32"), DataType::f32, prepare_line<V, float>},
    {kernel_info<V>("prepare_frame_u8"), DataType::u8, prepare_line<V, uint8_t>},
    {kernel_info<V>("prepare_frame_i8"), DataType::i8, prepare_line<V, int8_t>},
};

}  // namespace tandem
