#pragma once

// Quantize, Dequantize and OutputStage. Their rows are line_count() of the output.
//
//   Quantize     float32 by quantize_value(), or uint8, int8 or int16 by a Requantization, to uint8, int8 or int16
//   Dequantize   float(x - zero point) * scale from uint8, int8 or int16, which may have a scale for each channel;
//                or float16, exactly
//   OutputStage  the accumulator plus the bias, saturating to int32, and then a Requantization

#include "core/ops/schema.h"
#include "core/quantization.h"

namespace tandem {

inline OpSchema schema_of(const Quantize& /*op*/) { return {"QUANTIZE"}; }
inline OpSchema schema_of(const Dequantize& /*op*/) { return {"DEQUANTIZE"}; }
inline OpSchema schema_of(const OutputStage& /*op*/) { return {"OUTPUT_STAGE", 1, 1}; }

Status infer(const Quantize& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
Status infer(const Dequantize& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);
/// The output defaults to uint8.
Status infer(const OutputStage& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs);

/// Takes x to output_zero_point + rescale(x - input_zero_point, multiplier), without overflow, clamped to `range`.
struct Requantization {
  int32_t input_zero_point = 0;
  Multiplier multiplier;
  int32_t output_zero_point = 0;
  IntRange range{};

  int32_t operator()(int32_t x) const;
};

/// Between two integer tensors. A plain one has a scale of 1 and a zero point of 0.
Requantization requantization_of(const TensorInfo& input, const TensorInfo& output, const Activation& activation = {});
/// For an OutputStage, whose offset may be any int32.
Requantization output_stage_of(const Operation& operation);

/// Whether equal stored values stand for equal real ones.
inline bool same_quantization(const TensorInfo& a, const TensorInfo& b) {
  return a.quantization.scale() == b.quantization.scale() && a.quantization.zero_point() == b.quantization.zero_point();
}

}  // namespace tandem
