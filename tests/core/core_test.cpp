// The one validation, and the arithmetic that every backend copies.

#include <gtest/gtest.h>

#include <cmath>

#include "core/half.h"
#include "core/operation.h"
#include "core/quantization.h"
#include "tests/support/allocations.h"

namespace tandem::test {
namespace {

using enum DataType;

TensorInfo q(DataType type, const Shape& shape, int32_t zero_point = 0) { return {type, shape, {0.5F, zero_point}}; }

struct Request {
  Op op;
  std::vector<TensorInfo> inputs;
  /// Part of the error, or the first output as inferred.
  std::string_view outcome;
  TensorInfo output;
};

/// The error, or else the first output.
std::string outcome_of(const Request& request, bool& valid) {
  const std::vector<Operand> inputs(request.inputs.begin(), request.inputs.end());
  std::vector<TensorInfo> outputs(output_count(request.op));
  outputs[0] = request.output;
  const size_t allocations = allocation_count();
  const Status status = infer_outputs(request.op, inputs, outputs);
  valid = status.ok();
  if (!valid) return status.message();
  return allocation_count() == allocations ? to_string(outputs[0]) : "it allocated";
}

TEST(Validation, InfersOutputsWithoutAllocating) {
  const TensorInfo luma{u8, {4, 6}};
  const TensorInfo chroma{u8, {2, 3, 2}};
  const Request requests[] = {
      {Conv2D{.stride = {1, 2, 2}, .padding = {.same = true}},
       {{f32, {1, 7, 8, 4}}, {f32, {6, 3, 3, 2}}, {}},
       "float32 [1,4,4,6]"},
      {DepthwiseConv2D{.dilation = {1, 2, 1}}, {{f32, {1, 7, 8, 4}}, {f32, {1, 3, 3, 8}}}, "float32 [1,3,6,8]"},
      {FullyConnected{}, {{f32, {2, 3, 4}}, {f32, {5, 12}}}, "float32 [2,5]"},
      {Pool{.window = {2, 2, 2}, .stride = {2, 2, 2}, .ceil = true}, {q(i8, {1, 3, 4, 5, 7})}, "int8 [1,2,2,3,7]"},
      // The last window would start in the padding.
      {Pool{.window = {1, 1, 2}, .stride = {1, 1, 2}, .padding = {.right = 1}, .ceil = true},
       {{f16, {1, 1, 4, 1}}},
       "float16 [1,1,2,1]"},
      {Pool{.layout = Layout::channels_first, .global = true}, {{f32, {2, 3, 4, 5}}}, "float32 [2,3,1,1]"},
      {Binary{}, {{u8, {3, 1}}, {u8, {2, 1, 5}}}, "uint8 [2,3,5]"},
      {Binary{}, {{u8, {}}, {i16, {0, 2}}}, "int16 [0,2]"},
      {Binary{}, {{u8, {2}}, {u8, {2}}}, "int16 [2]", {i16}},
      {Binary{}, {q(i16, {2}), q(i16, {2})}, "int16 [2]"},
      {Reduce{.axes = 0b101}, {q(u8, {2, 3, 4})}, "uint8 [3]"},
      {Reduce{.axes = 0b101, .keep_dims = true}, {{f32, {2, 3, 4}}}, "float32 [1,3,1]"},
      {Softmax{}, {q(i8, {2, 3})}, "int8 [2,3]"},
      {Reshape{{-1, 4}}, {{boolean, {2, 6}}}, "bool [3,4]"},
      {Permute{{2, 0, 1}}, {{i64, {2, 3, 4}}}, "int64 [4,2,3]"},
      {Quantize{}, {{f32, {3}}}, "int8 [3]", q(i8, {})},
      {Dequantize{}, {{f16, {3}}}, "float32 [3]"},
      {OutputStage{}, {{i32, {2, 3}}, {i32, {3}}}, "uint8 [2,3]"},
      {MinMax{}, {{f32, {5, 2, 3, 4}}}, "float32 [5,2]"},
      {QuantizeMinMax{}, {{f32, {2, 3, 4}}, {f32, {2}}}, "uint8 [2,3,4]"},
      {DequantizeMinMax{}, {{u8, {2, 3, 4}}, {f32, {2}}}, "float32 [2,3,4]"},
      {ConvertColour{.to = PixelFormat::rgba8888}, {luma, chroma}, "uint8 [4,6,4]"},
      {PrepareFrame{.height = 5, .width = 7}, {luma, chroma}, "float32 [1,5,7,3]"},
  };
  for (const Request& request : requests) {
    bool valid = false;
    EXPECT_EQ(outcome_of(request, valid), request.outcome) << name_of(request.op);
  }
}

TEST(Validation, NamesTheCause) {
  const TensorInfo image{f32, {1, 4, 4, 2}};
  const TensorInfo luma{u8, {4, 6}};
  const TensorInfo chroma{u8, {2, 3, 2}};
  const Request requests[] = {
      {Binary{}, {image}, "takes 2 inputs, not 1"},
      {Binary{}, {image, {}}, "input 1: the tensor has no type"},
      {Binary{}, {image, {f32, {-1}}}, "negative extent"},
      {Binary{}, {image, {f32, {3}}}, "shapes [1,4,4,2] and [3] do not broadcast"},
      {Binary{}, {image, {i32, {2}}}, "float32 and int32 do not combine"},
      {Binary{}, {{u8, {2}}, {i16, {2}}}, "the output must be int16, not uint8", {u8}},
      {Binary{}, {{u8, {2}}, q(u8, {2})}, "one input is quantized"},
      {Binary{}, {q(i16, {2}, 1), q(i16, {2})}, "zero point of 0"},
      {Binary{}, {{u8, {60000, 1}}, {u8, {60000}}}, "output 0: uint8 [60000,60000] is larger"},
      {Binary{.overflow = Overflow::wrap}, {q(u8, {2}), q(u8, {2})}, "cannot wrap"},
      {Binary{.activation = {1, 0}}, {image, image}, "not in order"},
      {Binary{.kind = static_cast<BinaryKind>(99)}, {image, image}, "the kind 99"},
      {Conv2D{}, {image, {f32, {3, 1, 1, 3}}}, "equal groups"},
      {Conv2D{.stride = {1, 0, 1}}, {image, {f32, {3, 1, 1, 2}}}, "stride is 0"},
      {Conv2D{}, {image, {f32, {3, 1, 1, 2}}, {f32, {4}}}, "the bias must be float32 [3]"},
      {Pool{.window = {1, 2, 2}, .padding = {.left = 2}}, {image}, "a pad of 2 must be smaller than the window of 2"},
      {Pool{.window = {1, 5, 1}}, {image}, "does not fit"},
      {Pool{.window = {2, 2, 2}}, {image}, "in depth"},
      {Pool{.kind = PoolKind::l2}, {q(u8, image.shape)}, "L2 pooling takes floats"},
      {Pool{.kind = PoolKind::average, .indices = true}, {image}, "only max pooling has indices"},
      {Pool{}, {{f32, {1, 0, 4, 2}}}, "no cells"},
      {Pool{}, {{f32, {4, 4}}}, "4 or 5 axes"},
      {Reduce{.axes = 1 << 4}, {image}, "no axis 4"},
      {Reduce{ReduceKind::arg_max, 1}, {{f32, {0, 2}}}, "has no extreme"},
      {Reduce{.axes = 1}, {q(u8, {1 << 24})}, "at most 8388607 values"},
      {Softmax{-1}, {image}, "beta is -1"},
      {Softmax{}, {{u8, {2}}}, "needs a scale"},
      {Reshape{{-1, 5}}, {image}, "cannot take the shape [-1,5]"},
      {Reshape{{-1, -1}}, {image}, "one extent of -1"},
      {Permute{{0, 1, 1, 2}}, {image}, "not a permutation"},
      {Binary{BinaryKind::logical_and}, {image, image}, "must be bool"},
      {Binary{BinaryKind::power}, {q(i8, {2}), q(i8, {2})}, "may not be quantized"},
      {Unary{UnaryKind::exp}, {{i32, {2}}}, "float32 or float16, not int32"},
      {Select{}, {image, image, image}, "the condition must be bool"},
      {Binary{}, {{c64, {2}}, {c64, {2}}}, "may not be complex64"},
      {Unary{UnaryKind::negate}, {{c64, {2}}}, "may not be complex64"},
      {Reduce{.axes = 1}, {{c64, {2}}}, "may not be complex64"},
      {Cast{}, {image}, "may not be complex64", {c64}},
      {Cast{}, {image}, "must be given"},
      {Reduce{ReduceKind::arg_min, 0b11}, {image}, "along one axis"},
      {Slice{.begin = {0, 1}, .shape = image.shape}, {image}, "indices 1 to 4 are outside axis 1"},
      {Pad{.after = {0, 4}, .mode = PadMode::reflect}, {image}, "too short to mirror 4"},
      {Concatenate{3}, {image, {f32, {1, 4, 3, 2}}}, "cannot be concatenated on axis 3"},
      {Gather{.coordinates = true}, {image, {i32, {5}}}, "have no axis 4"},
      {Resize{}, {image}, "must be positive"},
      {Quantize{}, {image}, "must be given"},
      {Quantize{}, {image}, "output 0: the zero point 300", q(u8, {}, 300)},
      {Dequantize{}, {image}, "float16, uint8, int8 or int16, not float32"},
      {OutputStage{.shift = 32}, {{i32, {2}}}, "the shift is 32"},
      {OutputStage{}, {{i32, {2}}, {i32, {3}}}, "the bias must be int32 [2]"},
      {MinMax{}, {{f32, {2, 2}}}, "at least 3 axes"},
      {QuantizeMinMax{}, {image, {f32, {2}}}, "min_max must be float32 [1,2]"},
      {ConvertColour{}, {{u8, {3, 6}}, {u8, {1, 3, 2}}}, "must be even"},
      {DequantizeMinMax{}, {q(u8, {1, 1, 1}), {f32, {2}}}, "takes no scale"},
      {ConvertColour{}, {luma, luma}, "chroma must be uint8 [2,3,2]"},
      {PrepareFrame{.crop = {4, 0, 3, 1}, .height = 1, .width = 1}, {luma, chroma}, "leaves the frame"},
      {PrepareFrame{.quarter_turns = 4, .height = 1, .width = 1}, {luma, chroma}, "quarter_turns is 4"},
      {PrepareFrame{.height = 1, .width = 1, .deviation = {1, 0, 1}}, {luma, chroma}, "the deviation 0"},
  };
  for (const Request& request : requests) {
    bool valid = true;
    const std::string outcome = outcome_of(request, valid);
    EXPECT_TRUE(!valid && outcome.find(request.outcome) != std::string::npos) << request.outcome << " / " << outcome;
  }
}

TEST(Arithmetic, Rescales) {
  const struct {
    int32_t x;
    double factor;
    int32_t result;
  } rows[] = {
      {1, 0.25, 1},        {5, 0.25, 2},    {-2, 0.25, -1},          {-6, 0.25, -2},           {-1, 0.5, 0},
      {-7, 1, -7},         {100, 2.5, 250}, {INT32_MAX, 0x1p-33, 0}, {INT32_MIN, 0x1p-31, -1}, {INT32_MAX, 4, 1 << 30},
      {3, 1 - 0x1p-40, 3},
  };
  for (const auto& row : rows)
    EXPECT_EQ(rescale(row.x, to_multiplier(row.factor)), row.result) << row.x << " * " << row.factor;
}

TEST(Arithmetic, QuantizesTiesAwayFromZero) {
  const std::pair<float, int32_t> rows[] = {{0.25F, 4},   {-0.25F, 2},       {0.24F, 3},
                                            {1e30F, 127}, {-INFINITY, -128}, {NAN, 3}};
  for (const auto& [real, stored] : rows) EXPECT_EQ(quantize_value(real, q(i8, {}, 3)), stored) << real;
}

TEST(Arithmetic, ConvertsHalves) {
  EXPECT_EQ(half_to_float(0xc100), -2.5F);
  EXPECT_EQ(half_to_float(0x0001), 0x1p-24F);
  EXPECT_EQ(half_to_float(0x7bff), 65504.0F);
  EXPECT_EQ(float_to_half(65520.0F), 0x7c00);
  EXPECT_TRUE(std::isnan(half_to_float(float_to_half(NAN))));
  for (uint16_t half = 0; half < 0x7bff; ++half) {
    const float tie = (half_to_float(half) + half_to_float(half + 1)) / 2;
    ASSERT_EQ(float_to_half(-half_to_float(half)), half | 0x8000);
    ASSERT_EQ(float_to_half(std::nextafter(tie, 0.0F)), half);
    ASSERT_EQ(float_to_half(tie), half + half % 2);
  }
}

}  // namespace
}  // namespace tandem::test
