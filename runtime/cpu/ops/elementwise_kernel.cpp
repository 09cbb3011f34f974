// Sums, products, Quantize, Dequantize, OutputStage and the min/max conversions: the operators that are one
// ElementwiseKernel.

#include <algorithm>

#include "core/ops/binary.h"
#include "runtime/cpu/cpu_kernel.h"
#include "runtime/cpu/operator_tables.h"
#include "runtime/cpu/ops/broadcaster.h"

namespace tandem {
namespace {

constexpr const Table<ElementwiseKernel>* kElementwiseTables[] = {
    TANDEM_ON_AARCH64(&neon::kSve2Elementwise, &neon::kSveElementwise, &neon::kFp16Elementwise)
        TANDEM_ON_ARM(&neon::kQuantizedSums) TANDEM_ON_X86(&x86::kAvx512Elementwise) TANDEM_TABLES_OF(elementwise)};

/// Where the kernel's input b comes from.
enum class Second : uint8_t { nothing, input, scales, zero };

/// How an operation becomes a kernel's arguments. Only the traversal depends on shapes.
struct Mapping {
  ElementwiseOp op;
  Second second = Second::nothing;
  /// The kernel's a is the operation's second input, and its b the first.
  bool swapped = false;
  ElementwiseParams parameters;
  Traversal traversal;
};

/// With a dense, and b running along one axis of it, or for an axis of -1 a scalar.
Traversal along_axis(const Shape& shape, int axis) {
  Traversal traversal;
  for (int i = 0; i < shape.rank(); ++i) traversal.append({shape[i], {dense_stride(shape, i), i == axis ? 1 : 0}});
  return traversal;
}

ElementwiseOp of_kind(ElementwiseOp add, BinaryKind kind) {
  return static_cast<ElementwiseOp>(static_cast<int>(add) + static_cast<int>(kind));
}

Mapping quantized_mapping(const Binary& op, const Operation& operation) {
  QuantizedBinary q = quantized_binary_of(operation);
  Mapping mapping{.op = of_kind(ElementwiseOp::add_quantized, op.kind),
                  .second = Second::input,
                  .traversal = broadcast_of(operation)};
  int32_t a_factor = 1 << q.left_shift >> 1;
  mapping.swapped = operation.input(0).quantization.scale() < operation.input(1).quantization.scale();
  if (mapping.swapped) {
    std::swap(q.a_zero_point, q.b_zero_point);
    std::swap(q.a, q.b);
    for (Traversal::Axis& axis : mapping.traversal.axes) std::swap(axis.stride[0], axis.stride[1]);
  }
  if (mapping.swapped && op.kind == BinaryKind::subtract) {
    mapping.op = ElementwiseOp::add_quantized;
    a_factor = -a_factor;
  }
  mapping.parameters = {.requantization = {q.a_zero_point, q.output, q.output_zero_point, q.range},
                        .b_zero_point = q.b_zero_point,
                        .a_factor = a_factor,
                        .b_multiplier = q.b};
  return mapping;
}

Mapping mapping_for(const Binary& op, const Operation& operation) {
  const TensorInfo& output = operation.output();
  if (is_quantized(output)) return quantized_mapping(op, operation);
  const bool wraps = op.overflow == Overflow::wrap && !is_float(output.type);
  return {
      .op = of_kind(wraps ? ElementwiseOp::add_wrap : ElementwiseOp::add, op.kind),
      .second = Second::input,
      .parameters = {.activation = op.activation, .requantization = {.range = activation_range(op.activation, output)}},
      .traversal = broadcast_of(operation)};
}

Mapping mapping_for(const Quantize& /*op*/, const Operation& operation) {
  const TensorInfo& input = operation.input();
  const TensorInfo& output = operation.output();
  const bool recentres = is_8bit(input.type) && is_8bit(output.type) && input.type != output.type &&
                         input.quantization.scale() == output.quantization.scale();
  return {.op = is_float(input.type) ? ElementwiseOp::quantize
                : recentres          ? ElementwiseOp::recentre
                                     : ElementwiseOp::requantize,
          .parameters = {.requantization = requantization_of(input, output), .scale = output.quantization.scale()},
          .traversal = along_axis(input.shape, -1)};
}

Mapping mapping_for(const Dequantize& /*op*/, const Operation& operation) {
  const Quantization& q = operation.input().quantization;
  return {.op = ElementwiseOp::dequantize,
          .second = q ? Second::scales : Second::nothing,
          .parameters = {.requantization = {.input_zero_point = q.zero_point()}},
          .traversal = along_axis(operation.input().shape, q.is_per_channel() ? q.axis() : -1)};
}

Mapping mapping_for(const OutputStage& /*op*/, const Operation& operation) {
  const Shape& shape = operation.input().shape;
  const bool has_bias = operation.has_input(1);
  return {.op = ElementwiseOp::output_stage,
          .second = has_bias ? Second::input : Second::zero,
          .parameters = {.requantization = output_stage_of(operation)},
          .traversal = along_axis(shape, has_bias ? shape.rank() - 1 : -1)};
}

Mapping mapping_for(const QuantizeMinMax& /*op*/, const Operation& /*operation*/) {
  return {ElementwiseOp::quantize_min_max};
}
Mapping mapping_for(const DequantizeMinMax& /*op*/, const Operation& /*operation*/) {
  return {ElementwiseOp::dequantize_min_max};
}

Work elementwise_work(const Operation& operation) {
  const bool rescales = is_quantized(operation.output()) || is_8bit(operation.output().type);
  return {.units_per_row = operation.output().shape.elements() / output_rows(operation),
          .granule = 64,
          .unit_cycles = rescales ? 1 : 0.5};
}

Mapping mapping_of(const Operation& operation) {
  const auto overload = [&operation](const auto& op) -> Mapping {
    if constexpr (requires { mapping_for(op, operation); }) return mapping_for(op, operation);
    return {};
  };
  return std::visit(overload, *operation.op);
}

class PlannedElementwise final : public CpuKernel {
 public:
  PlannedElementwise(Chain group, const ElementwiseKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool),
        mapping_(mapping_of(group.front())),
        quantization_(group.front().input().quantization),
        broadcaster_(kernel, mapping_.traversal) {
    work_ = elementwise_work(group.front());
    work_.thread_scratch = broadcaster_.scratch_bytes();
  }

 private:
  const void* second() const {
    static constexpr int32_t kZero = 0;
    if (mapping_.second == Second::input) return input(mapping_.swapped ? 0 : 1);
    if (mapping_.second == Second::scales) return quantization_.scales().data();
    return &kZero;
  }

  void compute(const Task& task) const override {
    broadcaster_.run({input(mapping_.swapped ? 1 : 0), static_cast<const std::byte*>(second())}, output(), task.units,
                     mapping_.parameters, task.scratch);
  }

  /// For a Binary that broadcasts nothing.
  void compute_fused(const FusedRows& fused) const override {
    const ElementwiseKernel& kernel = broadcaster_.kernel();
    const auto operand = [&](int index) {
      return index == fused.chained_input
                 ? fused.source
                 : input(index) + fused.rows.begin * work_.units_per_row * size_of(kernel.types.a);
    };
    apply_dense(kernel, operand(mapping_.swapped ? 1 : 0), operand(mapping_.swapped ? 0 : 1), fused.target,
                fused.rows.size() * work_.units_per_row, mapping_.parameters);
  }

  Mapping mapping_;
  Quantization quantization_;
  Broadcaster broadcaster_;
};

/// Its parameters change from item to item.
class PlannedMinMaxConversion final : public CpuKernel {
 public:
  PlannedMinMaxConversion(Chain group, const ElementwiseKernel& kernel, ThreadPool& pool)
      : CpuKernel(group, pool), kernel_(kernel) {
    work_ = elementwise_work(group.front());
  }

 private:
  void compute(const Task& task) const override {
    const ElementwiseTypes& types = kernel_.types;
    for (int64_t position = task.units.begin; position < task.units.end;) {
      const int64_t item = position / work_.units_per_row;
      const int64_t stop = std::min((item + 1) * work_.units_per_row, task.units.end);
      const float min = input<float>(1)[2 * item];
      const float range = input<float>(1)[2 * item + 1] - min;
      const float scale = types.op == ElementwiseOp::dequantize_min_max ? range / 255 : range > 0 ? 256 / range : 0;
      apply_dense(kernel_, input() + position * size_of(types.a), nullptr, output() + position * size_of(types.output),
                  static_cast<size_t>(stop - position), {.scale = scale, .offset = min});
      position = stop;
    }
  }

  const ElementwiseKernel& kernel_;
};

Choice choose_elementwise(Chain chain, Selector& selector) {
  const Operation& operation = chain.front();
  if (const auto* binary = std::get_if<Binary>(operation.op); binary && binary->kind > BinaryKind::multiply) return {};
  const ElementwiseOp op = mapping_of(operation).op;
  const ElementwiseKernel* found = selector.find(kElementwiseTables, [&](const ElementwiseKernel& kernel) {
    const ElementwiseTypes& row = kernel.types;
    return row.op == op && row.a == operation.input().type && row.output == operation.output().type &&
           (!is_one_of<Binary>(*operation.op) || row.b == operation.input(1).type);
  });
  if (is_one_of<QuantizeMinMax, DequantizeMinMax>(*operation.op))
    return {found, pack_nothing<PlannedMinMaxConversion, ElementwiseKernel>};
  return {found, pack_nothing<PlannedElementwise, ElementwiseKernel>};
}

}  // namespace

const CpuOperator kElementwiseOperator{
    is_one_of<Binary, Quantize, Dequantize, OutputStage, QuantizeMinMax, DequantizeMinMax>, choose_elementwise,
    [](KernelList& kernels) { append_kernels(kElementwiseTables, kernels); }};

}  // namespace tandem
