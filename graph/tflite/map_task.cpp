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

Result<TensorIndex> map_lstm(const Mapper& mapper, const SequenceLstmOptions& options) {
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
    custom<map_detection>("TFLite_Detection_PostProcess"),
    builtin<map_suppression<false>>(NON_MAX_SUPPRESSION_V4, 1),
    builtin<map_suppression<true>>(NON_MAX_SUPPRESSION_V5, 1),
    builtin<map_top_k>(TOPK_V2, 3),
    builtin<map_scatter>(SCATTER_ND, 1),
    builtin<map_rfft>(RFFT2D, 1),
    builtin<map_complex_abs>(COMPLEX_ABS, 1),
    builtin<map_lstm>(UNIDIRECTIONAL_SEQUENCE_LSTM, 4,
                      TANDEM_OPTIONS(SequenceLstmOptions, choice(T::VT_ACTIVATION), word(T::VT_CELL_CLIP),
                                     word(T::VT_PROJECTION_CLIP), flag(T::VT_TIME_MAJOR), skip_flag(),
                                     flag(T::VT_DIAGONAL_RECURRENT_WEIGHTS))),
};

}  // namespace

std::span<const Mapping> task_mappings() { return kTaskMappings; }

}  // namespace tandem::tflite
