// Pooling, reductions and softmax.

#include <algorithm>

#include "core/errors.h"
#include "graph/tflite/custom_options.h"
#include "graph/tflite/mapping.h"

namespace tandem::tflite {
namespace {

Result<TensorIndex> emit_pool(const Mapper& mapper, const Pool& op, int rank) {
  const Shape shape = mapper.input(0).shape;
  if (shape.rank() != rank) return invalid("the input must have ", rank, " axes, not ", shape);
  return mapper.emit(op);
}

template <PoolKind kKind>
Result<TensorIndex> map_pool_2d(const Mapper& mapper) {
  const auto& options = mapper.options<Pool2DOptions>();
  Pool op{.kind = kKind,
          .window = {.height = options.window_h(), .width = options.window_w()},
          .stride = {.height = options.stride_h(), .width = options.stride_w()}};
  TANDEM_ASSIGN(op.padding, padding_of(options.padding()));
  TANDEM_ASSIGN(op.activation, saturating_activation_of(options.activation(), mapper.input(0)));
  return emit_pool(mapper, op, 4);
}

Result<Extent> spatial_extent(const CustomOptions& options, const char* key) {
  TANDEM_ASSIGN(const std::vector<int32_t> values, options.integers(key));
  if (values.size() != 5 || values[0] != 1 || values[4] != 1) {
    return invalid("the option \"", key, "\" must be [1,depth,height,width,1]");
  }
  return Extent{values[1], values[2], values[3]};
}

/// These operators are TensorFlow's own, and follow it. Where a stride is so much longer than the window that SAME
/// windows leave cells over, it drops half of those from the front; its other operators drop them all from the back.
Slice centre_windows(const Pool& op, const Shape& shape) {
  Slice kept{.shape = shape};
  if (!op.padding.same || shape.rank() != 5) return kept;
  int axis = 1;
  for (const auto along : {&Extent::depth, &Extent::height, &Extent::width}) {
    if (op.stride.*along > 0 && op.window.*along > 0 && shape[axis] > 0) {
      const int32_t left_over = (shape[axis] - 1) % op.stride.*along + 1 - op.window.*along;
      kept.begin[axis] = std::max(left_over, 0) / 2;
      kept.shape[axis] -= kept.begin[axis];
    }
    ++axis;
  }
  return kept;
}

template <PoolKind kKind>
Result<TensorIndex> map_pool_3d(const Mapper& mapper) {
  TANDEM_ASSIGN(const CustomOptions options, CustomOptions::parse(mapper.custom_options()));
  const std::string_view format = options.text("data_format");
  if (!format.empty() && format != "NDHWC") return unsupported("the data format must be NDHWC, not ", format);
  const std::string_view padding = options.text("padding");
  if (padding != "SAME" && padding != "VALID")
    return invalid("the padding must be SAME or VALID, not \"", padding, "\"");
  Pool op{.kind = kKind, .padding = {.same = padding == "SAME"}};
  TANDEM_ASSIGN(op.window, spatial_extent(options, "ksize"));
  TANDEM_ASSIGN(op.stride, spatial_extent(options, "strides"));
  const Shape shape = mapper.input(0).shape;
  const Slice centred = centre_windows(op, shape);
  if (centred.shape == shape) return emit_pool(mapper, op, 5);
  TANDEM_ASSIGN(const TensorIndex input, mapper.add(centred, mapper.tensor(0)));
  return mapper.emit(op, {input});
}

template <ReduceKind kKind>
Result<TensorIndex> map_reduce(const Mapper& mapper) {
  Reduce op{.kind = kKind, .keep_dims = mapper.options<ReducerOptions>().keep_dims()};
  const Shape shape = mapper.input(0).shape;
  TANDEM_ASSIGN(const std::vector<int32_t> axes, mapper.integers(1));
  for (const int32_t axis : axes) {
    // TensorFlow Lite reduces a scalar to itself, whatever the axes.
    if (shape.rank() == 0) break;
    TANDEM_ASSIGN(const int32_t resolved, resolve_axis(axis, shape));
    op.axes |= 1U << resolved;
  }
  return mapper.emit(op, 1);
}

Result<TensorIndex> map_log_softmax(const Mapper& mapper) { return mapper.emit(Softmax{.log = true}); }

Result<TensorIndex> map_l2_normalization(const Mapper& mapper) {
  if (mapper.options<L2NormOptions>().activation() != FusedActivation::NONE)
    return unsupported("a fused activation is not supported here");
  return mapper.emit(L2Normalize{});
}

Result<TensorIndex> map_softmax(const Mapper& mapper) {
  return mapper.emit(Softmax{mapper.options<SoftmaxOptions>().beta()});
}

constexpr Mapping kReductionMappings[] = {
    {BuiltinOperator::AVERAGE_POOL_2D, map_pool_2d<PoolKind::average>},
    {BuiltinOperator::MAX_POOL_2D, map_pool_2d<PoolKind::max>},
    {BuiltinOperator::L2_POOL_2D, map_pool_2d<PoolKind::l2>},
    {BuiltinOperator::CUSTOM, map_pool_3d<PoolKind::average>, "AvgPool3D"},
    {BuiltinOperator::CUSTOM, map_pool_3d<PoolKind::max>, "MaxPool3D"},
    {BuiltinOperator::MEAN, map_reduce<ReduceKind::mean>},
    {BuiltinOperator::SUM, map_reduce<ReduceKind::sum>},
    {BuiltinOperator::REDUCE_PROD, map_reduce<ReduceKind::product>},
    {BuiltinOperator::REDUCE_MAX, map_reduce<ReduceKind::maximum>},
    {BuiltinOperator::REDUCE_MIN, map_reduce<ReduceKind::minimum>},
    {BuiltinOperator::REDUCE_ANY, map_reduce<ReduceKind::any>},
    {BuiltinOperator::REDUCE_ALL, map_reduce<ReduceKind::all>},
    {BuiltinOperator::ARG_MAX, map_reduce<ReduceKind::arg_max>},
    {BuiltinOperator::ARG_MIN, map_reduce<ReduceKind::arg_min>},
    {BuiltinOperator::SOFTMAX, map_softmax},
    {BuiltinOperator::LOG_SOFTMAX, map_log_softmax},
    {BuiltinOperator::L2_NORMALIZATION, map_l2_normalization},
};

}  // namespace

std::span<const Mapping> reduction_mappings() { return kReductionMappings; }

}  // namespace tandem::tflite
