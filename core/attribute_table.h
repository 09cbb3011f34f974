#pragma once

// The names of tandem/ops.h, as data. The compiler supplies each type, offset and value, and a test reads ops.h for
// names that are missing here.

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "tandem/ops.h"

namespace tandem::c_api {

using PerColour = std::array<float, 3>;

// Every type that an attribute may have, besides the operators. These variants are only lists.
using Parts = std::variant<Activation, Extent, Padding, FrameFormat, Rectangle>;
using Enums = std::variant<PoolKind, Layout, BinaryKind, Overflow, UnaryKind, ReduceKind, PadMode, Interpolation,
                           ChromaOrder, ColourMatrix, ColourRange, PixelFormat>;
using Numbers = std::variant<bool, int32_t, uint32_t, float, Shape, PerAxis, PerColour>;

/// A place in Op, Parts, Enums and Numbers, one after the other.
using TypeId = uint8_t;
inline constexpr TypeId kAnyOp = 254, kNothing = 255;

template <class T, class... A, class... B, class... C, class... D>
consteval TypeId id_in(std::variant<A...>*, std::variant<B...>*, std::variant<C...>*, std::variant<D...>*) {
  static_assert(((sizeof(C) == 1) && ...), "a choice is stored as one byte");
  constexpr bool kMatches[] = {std::is_same_v<T, A>..., std::is_same_v<T, B>..., std::is_same_v<T, C>...,
                               std::is_same_v<T, D>...};
  TypeId id = 0;
  while (!kMatches[id]) ++id;  // This fails to compile for a type that no list has.
  return id;
}

template <class T>
inline constexpr TypeId kId = id_in<T>(static_cast<Op*>(nullptr), static_cast<Parts*>(nullptr),
                                       static_cast<Enums*>(nullptr), static_cast<Numbers*>(nullptr));

constexpr bool is_struct(TypeId type) { return type < kId<std::variant_alternative_t<0, Enums>>; }
constexpr bool is_enum(TypeId type) { return !is_struct(type) && type < kId<std::variant_alternative_t<0, Numbers>>; }

/// An operator, a struct's field or an enumeration's choice. It holds no pointer, which would need relocating.
struct Entry {
  char name[22];
  TypeId owner;
  TypeId type;
  /// A field's offset, or a choice's value.
  uint8_t value;
};

#define OPERATOR(Struct) {#Struct, kAnyOp, kId<Struct>, 0}
#define FIELD(Struct, field) {#field, kId<Struct>, kId<decltype(Struct::field)>, offsetof(Struct, field)}
#define CHOICE(Enum, choice) {#choice, kId<Enum>, kNothing, static_cast<uint8_t>(Enum::choice)}

// clang-format off
inline constexpr Entry kEntries[] = {
    FIELD(Activation, min), FIELD(Activation, max),
    FIELD(Extent, depth), FIELD(Extent, height), FIELD(Extent, width),
    FIELD(Padding, same), FIELD(Padding, front), FIELD(Padding, back), FIELD(Padding, top), FIELD(Padding, bottom),
    FIELD(Padding, left), FIELD(Padding, right),
    OPERATOR(Conv2D), FIELD(Conv2D, stride), FIELD(Conv2D, dilation), FIELD(Conv2D, padding), FIELD(Conv2D, activation),
    OPERATOR(Conv3D), FIELD(Conv3D, stride), FIELD(Conv3D, dilation), FIELD(Conv3D, padding), FIELD(Conv3D, activation),
    OPERATOR(DepthwiseConv2D), FIELD(DepthwiseConv2D, stride), FIELD(DepthwiseConv2D, dilation),
    FIELD(DepthwiseConv2D, padding), FIELD(DepthwiseConv2D, activation),
    OPERATOR(FullyConnected), FIELD(FullyConnected, keep_dims), FIELD(FullyConnected, activation),
    CHOICE(PoolKind, max), CHOICE(PoolKind, average), CHOICE(PoolKind, l2),
    CHOICE(Layout, channels_last), CHOICE(Layout, channels_first),
    OPERATOR(Pool), FIELD(Pool, kind), FIELD(Pool, window), FIELD(Pool, stride), FIELD(Pool, padding),
    FIELD(Pool, layout), FIELD(Pool, global), FIELD(Pool, ceil), FIELD(Pool, exclude_padding), FIELD(Pool, indices),
    FIELD(Pool, activation),
    CHOICE(BinaryKind, add), CHOICE(BinaryKind, subtract), CHOICE(BinaryKind, multiply), CHOICE(BinaryKind, divide),
    CHOICE(BinaryKind, maximum), CHOICE(BinaryKind, minimum), CHOICE(BinaryKind, squared_difference),
    CHOICE(BinaryKind, power), CHOICE(BinaryKind, prelu), CHOICE(BinaryKind, floor_divide),
    CHOICE(BinaryKind, floor_modulo), CHOICE(BinaryKind, equal), CHOICE(BinaryKind, not_equal),
    CHOICE(BinaryKind, less), CHOICE(BinaryKind, less_equal), CHOICE(BinaryKind, greater),
    CHOICE(BinaryKind, greater_equal), CHOICE(BinaryKind, logical_and), CHOICE(BinaryKind, logical_or),
    CHOICE(Overflow, saturate), CHOICE(Overflow, wrap),
    OPERATOR(Binary), FIELD(Binary, kind), FIELD(Binary, overflow), FIELD(Binary, activation),
    CHOICE(UnaryKind, identity), CHOICE(UnaryKind, abs), CHOICE(UnaryKind, negate), CHOICE(UnaryKind, sign),
    CHOICE(UnaryKind, square), CHOICE(UnaryKind, sqrt), CHOICE(UnaryKind, rsqrt), CHOICE(UnaryKind, exp),
    CHOICE(UnaryKind, log), CHOICE(UnaryKind, sin), CHOICE(UnaryKind, cos), CHOICE(UnaryKind, floor),
    CHOICE(UnaryKind, ceil), CHOICE(UnaryKind, round), CHOICE(UnaryKind, logistic), CHOICE(UnaryKind, tanh),
    CHOICE(UnaryKind, elu), CHOICE(UnaryKind, gelu), CHOICE(UnaryKind, gelu_tanh), CHOICE(UnaryKind, hard_swish),
    CHOICE(UnaryKind, leaky_relu), CHOICE(UnaryKind, logical_not),
    OPERATOR(Unary), FIELD(Unary, kind), FIELD(Unary, alpha), FIELD(Unary, activation),
    OPERATOR(Select),
    OPERATOR(Cast),
    CHOICE(ReduceKind, mean), CHOICE(ReduceKind, sum), CHOICE(ReduceKind, product), CHOICE(ReduceKind, maximum),
    CHOICE(ReduceKind, minimum), CHOICE(ReduceKind, any), CHOICE(ReduceKind, all), CHOICE(ReduceKind, arg_max),
    CHOICE(ReduceKind, arg_min),
    OPERATOR(Reduce), FIELD(Reduce, kind), FIELD(Reduce, axes), FIELD(Reduce, keep_dims),
    OPERATOR(Softmax), FIELD(Softmax, beta), FIELD(Softmax, log),
    OPERATOR(L2Normalize),
    OPERATOR(Reshape), FIELD(Reshape, shape),
    OPERATOR(Permute), FIELD(Permute, order),
    OPERATOR(Slice), FIELD(Slice, begin), FIELD(Slice, step), FIELD(Slice, shape),
    CHOICE(PadMode, constant), CHOICE(PadMode, reflect), CHOICE(PadMode, symmetric),
    OPERATOR(Pad), FIELD(Pad, before), FIELD(Pad, after), FIELD(Pad, mode),
    OPERATOR(Concatenate), FIELD(Concatenate, axis),
    OPERATOR(Gather), FIELD(Gather, axis), FIELD(Gather, batch_axes), FIELD(Gather, coordinates),
    CHOICE(Interpolation, nearest), CHOICE(Interpolation, bilinear),
    OPERATOR(Resize), FIELD(Resize, interpolation), FIELD(Resize, height), FIELD(Resize, width),
    FIELD(Resize, align_corners), FIELD(Resize, half_pixel_centres),
    OPERATOR(Quantize),
    OPERATOR(Dequantize),
    OPERATOR(OutputStage), FIELD(OutputStage, multiplier), FIELD(OutputStage, shift), FIELD(OutputStage, offset),
    FIELD(OutputStage, min), FIELD(OutputStage, max),
    OPERATOR(MinMax),
    OPERATOR(QuantizeMinMax),
    OPERATOR(DequantizeMinMax),
    CHOICE(ChromaOrder, nv21), CHOICE(ChromaOrder, nv12),
    CHOICE(ColourMatrix, bt709), CHOICE(ColourMatrix, bt601),
    CHOICE(ColourRange, full), CHOICE(ColourRange, limited),
    FIELD(FrameFormat, order), FIELD(FrameFormat, matrix), FIELD(FrameFormat, range),
    CHOICE(PixelFormat, rgb888), CHOICE(PixelFormat, rgba8888), CHOICE(PixelFormat, yuv444),
    OPERATOR(ConvertColour), FIELD(ConvertColour, from), FIELD(ConvertColour, to),
    FIELD(Rectangle, left), FIELD(Rectangle, top), FIELD(Rectangle, width), FIELD(Rectangle, height),
    OPERATOR(PrepareFrame), FIELD(PrepareFrame, from), FIELD(PrepareFrame, crop), FIELD(PrepareFrame, quarter_turns),
    FIELD(PrepareFrame, height), FIELD(PrepareFrame, width), FIELD(PrepareFrame, mean),
    FIELD(PrepareFrame, deviation),
    OPERATOR(DecodeDetections), FIELD(DecodeDetections, per_class), FIELD(DecodeDetections, classes),
    FIELD(DecodeDetections, max_detections), FIELD(DecodeDetections, classes_per_detection),
    FIELD(DecodeDetections, detections_per_class), FIELD(DecodeDetections, score_threshold),
    FIELD(DecodeDetections, overlap_threshold), FIELD(DecodeDetections, y_scale), FIELD(DecodeDetections, x_scale),
    FIELD(DecodeDetections, height_scale), FIELD(DecodeDetections, width_scale),
    OPERATOR(SuppressOverlaps), FIELD(SuppressOverlaps, max_boxes), FIELD(SuppressOverlaps, soft),
    OPERATOR(TopK), FIELD(TopK, count),
    OPERATOR(Scatter), FIELD(Scatter, shape),
    OPERATOR(RealFft2D), FIELD(RealFft2D, height), FIELD(RealFft2D, width),
    OPERATOR(ComplexAbs),
    OPERATOR(Lstm), FIELD(Lstm, time_major), FIELD(Lstm, tanh), FIELD(Lstm, activation), FIELD(Lstm, cell_clip),
    FIELD(Lstm, projection_clip),
};
// clang-format on

#undef OPERATOR
#undef FIELD
#undef CHOICE

}  // namespace tandem::c_api
