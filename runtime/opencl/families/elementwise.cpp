// Operators whose every output element comes from the input elements at the same position.

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ops/binary.h"
#include "core/ops/min_max.h"
#include "runtime/opencl/families/common.h"

namespace tandem::opencl {
namespace {

/// The type that holds any sum or product of two elements of `type`, or for floats rounds it correctly.
std::string_view work_type(DataType type, const Traits& traits) {
  if (type == DataType::f16 && traits.fp16) return "half";
  if (is_float(type)) return "float";
  return type == DataType::i32 ? "long" : "int";
}

void launch_binary(const Request& request, Region b, DataType b_type, const Traversal& traversal,
                   const Arithmetic& arithmetic, Recipe& recipe) {
  const TensorInfo& output = request.head().output();
  const Traversal::Axis& line = traversal.innermost();
  const int32_t lanes = lanes_of(output.type);
  recipe.launches.push_back(
      {.kernel = "binary",
       .options = BuildOptions()
                      .define("A", element_of(request.head().input().type, request.traits))
                      .define("B", element_of(b_type, request.traits))
                      .define("OUT", element_of(output.type, request.traits))
                      .define("WORK", work_type(output.type, request.traits))
                      .define("LANES", lanes)
                      .define_if(is_float(output.type), "FLOATING")
                      .define_if(is_quantized(output), "QUANTIZED"),
       .tensors = {recipe.input(request.chain, 0), b, Recipe::output()},
       .parameters = bytes_of(BinaryParameters{walk_of(traversal, 1), line.stride[0], line.stride[1], arithmetic}),
       .grid = {.units = output.shape.elements(), .line = line.extent, .block = lanes}});
}

Fit fit_binary(const Request& request) {
  const Binary* op = request.op<Binary>();
  if (op == nullptr || op->kind > BinaryKind::multiply) return Fit::none;
  const TensorInfo& output = request.head().output();
  return output.type == DataType::i64 || (output.type == DataType::i8 && !is_quantized(output)) ? Fit::none
                                                                                                : Fit::preferred;
}

void write_binary(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  launch_binary(request, recipe.input(request.chain, 1), head.input(1).type, broadcast_of(head), arithmetic_of(head),
                recipe);
}

void launch_unary(const Request& request, std::string_view function, std::string_view work,
                  const ConversionParameters& parameters, Recipe& recipe) {
  const DataType input = request.head().input().type;
  const TensorInfo& output = request.head().output();
  const int32_t lanes = std::min(lanes_of(input), lanes_of(output.type));
  recipe.launches.push_back({.kernel = "unary",
                             .options = BuildOptions()
                                            .define("FUNCTION", function)
                                            .define("IN", element_of(input, request.traits))
                                            .define("OUT", element_of(output.type, request.traits))
                                            .define("WORK", work)
                                            .define("LANES", lanes),
                             .tensors = {recipe.input(request.chain, 0), Recipe::output()},
                             .parameters = bytes_of(parameters),
                             .grid = {.units = output.shape.elements(), .block = lanes}});
}

template <bool from_float>
Fit fit_quantize(const Request& request) {
  return request.op<Quantize>() && is_float(request.head().input().type) == from_float ? Fit::preferred : Fit::none;
}

void write_quantize(const Request& request, Recipe& recipe) {
  const TensorInfo& output = request.head().output();
  // Bringing the scale near 1 keeps the division's remainders clear of denormals, which a GPU may flush.
  const float prescale = std::ldexp(1.0F, std::clamp(-std::ilogb(output.quantization.scale()), -126, 126));
  const float scale = output.quantization.scale() * prescale;
  launch_unary(request, "quantize", "float", {scale, 1 / scale, prescale, stage_of(requantization_of(output, output))},
               recipe);
}

void write_requantize(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  launch_unary(request, "requantize", "int", {.stage = stage_of(requantization_of(head.input(), head.output()))},
               recipe);
}

/// Scales for each channel come without a zero point, so they are a broadcast multiplication.
void write_channel_scaling(const Request& request, Recipe& recipe) {
  const TensorInfo& input = request.head().input();
  Traversal traversal;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    traversal.append({input.shape[axis], {dense_stride(input.shape, axis), axis == input.quantization.axis() ? 1 : 0}});
  }
  std::vector<int32_t> scales;
  for (const float scale : input.quantization.scales()) scales.push_back(std::bit_cast<int32_t>(scale));
  launch_binary(request, recipe.table(std::move(scales)), DataType::f32, traversal,
                {.kind = kMultiply, .bounds = bounds_of({})}, recipe);
}

void write_dequantize(const Request& request, Recipe& recipe) {
  const Quantization& quantization = request.head().input().quantization;
  if (quantization.is_per_channel()) return write_channel_scaling(request, recipe);
  launch_unary(request, "dequantize", "float",
               {.scale = quantization.scale(), .stage = {.input_zero = quantization.zero_point()}}, recipe);
}

void write_output_stage(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  const Shape& shape = head.output().shape;
  const bool has_bias = head.has_input(1);
  constexpr int32_t kLanes = 8;
  Launch launch{.kernel = "output_stage_quantized",
                .options = BuildOptions()
                               .define("T", element_of(head.output().type, request.traits))
                               .define("LANES", kLanes)
                               .define_if(has_bias, "HAS_BIAS"),
                .tensors = {recipe.input(request.chain, 0)},
                .parameters = bytes_of(stage_of(output_stage_of(head))),
                .grid = {.units = shape.elements(), .line = has_bias ? shape[-1] : 0, .block = kLanes}};
  if (has_bias) launch.tensors.push_back(recipe.input(request.chain, 1));
  launch.tensors.push_back(Recipe::output());
  recipe.launches.push_back(std::move(launch));
}

void write_range_conversion(const Request& request, Recipe& recipe) {
  const Shape& shape = request.head().output().shape;
  recipe.launches.push_back(
      {.kernel = request.op<QuantizeMinMax>() ? "quantize_min_max" : "dequantize_min_max",
       .tensors = {recipe.input(request.chain, 0), recipe.input(request.chain, 1), Recipe::output()},
       .grid = {.units = shape.elements(), .line = item_size(shape), .block = 4}});
}

constexpr Variant kVariants[] = {
    {"binary", fit_binary, write_binary},
    {"quantize", fit_quantize<true>, write_quantize},
    {"requantize", fit_quantize<false>, write_requantize},
    {"dequantize", fit_any<Dequantize>, write_dequantize},
    {"output_stage_quantized", fit_any<OutputStage>, write_output_stage},
    {"quantize_min_max", fit_any<QuantizeMinMax>, write_range_conversion},
    {"dequantize_min_max", fit_any<DequantizeMinMax>, write_range_conversion},
};

}  // namespace

std::span<const Variant> elementwise_variants() { return kVariants; }

}  // namespace tandem::opencl
