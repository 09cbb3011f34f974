#include "core/ops/pool.h"

#include <algorithm>

#include "core/errors.h"
#include "core/ops/definition.h"
#include "core/ops/reduce.h"
#include "core/tensor_info.h"

namespace tandem {
namespace {

int first_spatial_axis(const Pool& op) { return op.layout == Layout::channels_last ? 1 : 2; }

Result<WindowRequest> request_window(const Pool& op, const Shape& input) {
  const bool deep = input.rank() == 5;
  const int height_axis = first_spatial_axis(op) + (deep ? 1 : 0);
  const Extent extent{deep ? input[height_axis - 1] : 1, input[height_axis], input[height_axis + 1]};
  if (extent.depth == 0 || extent.height == 0 || extent.width == 0) return invalid(input, " has no cells to pool");
  const Padding& pad = op.padding;
  if (op.global) {
    if ((pad.front | pad.back | pad.top | pad.bottom | pad.left | pad.right) != 0) {
      return invalid("global pooling takes no padding");
    }
    return WindowRequest{.input = extent, .taps = extent};
  }
  if (!deep && (op.window.depth != 1 || op.stride.depth != 1 || pad.front != 0 || pad.back != 0)) {
    return invalid("2-D pooling of ", input, " has no window, stride or padding in depth");
  }
  return WindowRequest{.input = extent, .taps = op.window, .stride = op.stride, .padding = pad, .ceil = op.ceil};
}

Result<Pooling> describe(const Pool& op, const Shape& input) {
  if (input.rank() != 4 && input.rank() != 5) return invalid("the input must have 4 or 5 axes, not ", input);
  TANDEM_ASSIGN(const WindowRequest request, request_window(op, input));
  TANDEM_ASSIGN(const SlidingWindow window, resolve(request));
  for (const SlidingAxis& axis : {window.depth, window.height, window.width}) {
    const int32_t pad = std::max(axis.pad_before, axis.pad_after);
    if (pad >= axis.taps) return invalid("a pad of ", pad, " must be smaller than the window of ", axis.taps);
  }
  const bool planar = op.layout == Layout::channels_first;
  const int32_t planes = planar ? input[1] : 1;
  return Pooling{.batch = input[0] * planes,
                 .depth = window.depth,
                 .height = window.height,
                 .width = window.width,
                 .channels = planar ? 1 : input[-1],
                 .planes = planes,
                 .exclude_padding = op.exclude_padding};
}

Status check_attributes(const Pool& op, DataType type) {
  TANDEM_TRY(check_enum("kind", op.kind, PoolKind::l2));
  TANDEM_TRY(check_enum("layout", op.layout, Layout::channels_first));
  if (op.indices && op.kind != PoolKind::max) return invalid("only max pooling has indices");
  if (op.kind == PoolKind::l2 && !is_float(type)) return unsupported("L2 pooling takes floats, not ", type);
  return check_activation(op.activation);
}

int64_t pooled_lines(const Operation& operation) { return pooling_of(operation).rows(); }

/// Each output visits the cells of its window that lie inside the input.
ExtraCost pool_cost(const Operation& operation) {
  const Pooling pooling = pooling_of(operation);
  double cells = 1;
  for (const SlidingAxis& axis : {pooling.depth, pooling.height, pooling.width})
    cells *= std::min(axis.taps, axis.input);
  return {.steps = element_count(operation.output()) * cells};
}

}  // namespace

OpSchema schema_of(const Pool& op) {
  return {.name = pick_name(op.kind, {"MAX_POOL", "AVERAGE_POOL", "L2_POOL"}), .outputs = op.indices ? 2 : 1};
}

OpTraits traits_of(const Pool& op) {
  // Every backend sums a float16 average in float32.
  return {.rows = pooled_lines,
          .reads = ReadPattern::same_batch_item,
          .extra_cost = pool_cost,
          .magnitude = op.kind == PoolKind::max ? Magnitude::like_inputs : Magnitude::statistic,
          .sensitivity = Sensitivity::ordinary,
          .precise_in_half = !op.indices,
          .rewrites = Rewrites{.absorbs_clamp = true}};
}

Status infer(const Pool& op, std::span<const Operand> inputs, std::span<TensorInfo> outputs) {
  const TensorInfo& input = inputs[0].info;
  TANDEM_TRY(check_attributes(op, input.type));
  TANDEM_ASSIGN(const Pooling pooling, describe(op, input.shape));
  const auto cells = [&op](const SlidingAxis& axis) {
    return op.exclude_padding ? std::min(axis.taps, axis.input) : axis.taps;
  };
  const Shape window{cells(pooling.depth), cells(pooling.height), cells(pooling.width)};
  TANDEM_TRY(infer_average(input, op.kind == PoolKind::max ? 1 : window.elements(), outputs[0]));

  Shape& shape = outputs[0].shape = input.shape;
  int axis = first_spatial_axis(op);
  if (shape.rank() == 5) shape[axis++] = pooling.depth.output;
  shape[axis] = pooling.height.output;
  shape[axis + 1] = pooling.width.output;
  if (!op.indices) return {};
  outputs[1].shape = shape;
  return require_type(outputs[1], DataType::i32);
}

Pooling pooling_of(const Operation& operation) {
  return *describe(std::get<Pool>(*operation.op), operation.input().shape);
}

}  // namespace tandem
