// Operators that belong to one kind of model: detection, audio and sequences.

#include "core/errors.h"
#include "core/ops/lstm.h"
#include "core/tensor_info.h"
#include "graph/tflite/custom_options.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

Result<TensorIndex> map_detection(const Mapper& mapper) {
  TANDEM_ASSIGN(const CustomOptions options, CustomOptions::parse(mapper.custom_options()));
  DecodeDetections op{.per_class = options.integer("use_regular_nms", 0) != 0,
                      .classes = options.integer("num_classes", 0),
                      .max_detections = options.integer("max_detections", 0),
                      .classes_per_detection = options.integer("max_classes_per_detection", 1),
                      .detections_per_class = options.integer("detections_per_class", 100)};
  const std::pair<const char*, float*> reals[] = {{"nms_score_threshold", &op.score_threshold},
                                                  {"nms_iou_threshold", &op.overlap_threshold},
                                                  {"y_scale", &op.y_scale},
                                                  {"x_scale", &op.x_scale},
                                                  {"h_scale", &op.height_scale},
                                                  {"w_scale", &op.width_scale}};
  for (const auto& [key, field] : reals) {
    TANDEM_ASSIGN(*field, options.real(key));
  }
  std::array<TensorIndex, 3> inputs{};
  for (size_t i = 0; i < inputs.size(); ++i) {
    TANDEM_ASSIGN(inputs[i],
                  is_quantized(mapper.input(i)) ? mapper.add(Dequantize{}, mapper.tensor(i)) : mapper.tensor(i));
  }
  return mapper.add(op, inputs, mapper.outputs());
}

template <bool kSoft>
Result<TensorIndex> map_suppression(const Mapper& mapper) {
  TANDEM_ASSIGN(const int32_t most, mapper.integer(2));
  const SuppressOverlaps op{.max_boxes = most, .soft = kSoft};
  if (kSoft)
    return mapper.emit(op, {mapper.tensor(0), mapper.tensor(1), mapper.tensor(3), mapper.tensor(4), mapper.tensor(5)});
  return mapper.emit(op, {mapper.tensor(0), mapper.tensor(1), mapper.tensor(3), mapper.tensor(4)});
}

Result<TensorIndex> map_top_k(const Mapper& mapper) {
  TANDEM_ASSIGN(const int32_t count, mapper.integer(1));
  return mapper.emit(TopK{count}, 1);
}

Result<TensorIndex> map_scatter(const Mapper& mapper) {
  TANDEM_ASSIGN(const std::vector<int32_t> shape, mapper.integers(2));
  return mapper.emit(Scatter{Shape(shape)}, 2);
}

Result<TensorIndex> map_rfft(const Mapper& mapper) {
  TANDEM_ASSIGN(const std::vector<int32_t> lengths, mapper.integers(1));
  if (lengths.size() != 2) return invalid("there must be 2 lengths, not ", lengths.size());
  return mapper.emit(RealFft2D{lengths[0], lengths[1]}, 1);
}

Result<TensorIndex> map_complex_abs(const Mapper& mapper) { return mapper.emit(ComplexAbs{}); }

Result<TensorIndex> map_lstm(const Mapper& mapper) {
  const auto& options = mapper.options<SequenceLstmOptions>();
  if (options.diagonal_recurrent_weights()) return unsupported("diagonal recurrent weights are not supported");
  Lstm op{.time_major = options.time_major(),
          .tanh = options.activation() == FusedActivation::TANH,
          .cell_clip = options.cell_clip(),
          .projection_clip = options.projection_clip()};
  if (!op.tanh) {
    TANDEM_ASSIGN(op.activation, activation_of(options.activation()));
  }
  std::vector<TensorIndex> inputs(lstm::kInputCount);
  for (size_t i = 0; i < inputs.size(); ++i) {
    TANDEM_ASSIGN(inputs[i], signed_weights(mapper, mapper.tensor(i), mapper.input(0)));
  }
  TANDEM_ASSIGN(const TensorIndex sequence,
                mapper.add(op, inputs, std::array{mapper.outputs()[0], TensorInfo(), TensorInfo()}));
  TANDEM_TRY(mapper.builder().update_state(inputs[lstm::kHidden], sequence + 1));
  TANDEM_TRY(mapper.builder().update_state(inputs[lstm::kCell], sequence + 2));
  return sequence;
}

using enum BuiltinOperator;

constexpr Mapping kTaskMappings[] = {
    {CUSTOM, map_detection, "TFLite_Detection_PostProcess"},
    {NON_MAX_SUPPRESSION_V4, map_suppression<false>},
    {NON_MAX_SUPPRESSION_V5, map_suppression<true>},
    {TOPK_V2, map_top_k},
    {SCATTER_ND, map_scatter},
    {RFFT2D, map_rfft},
    {COMPLEX_ABS, map_complex_abs},
    {UNIDIRECTIONAL_SEQUENCE_LSTM, map_lstm},
};

}  // namespace

std::span<const Mapping> task_mappings() { return kTaskMappings; }

}  // namespace tandem::tflite
