#include "runtime/cpu/ops/pool_output.h"

#include "core/ops/reduce.h"

namespace tandem {

void set_taps(PoolArgs& args, const Traversal& taps) {
  for (int i = 0; i < 3; ++i) {
    const int axis = taps.rank - 3 + i;
    args.taps[i] = axis < 0 ? 1 : taps.axes[axis].extent;
    args.tap_step[i] = axis < 0 ? 0 : taps.axes[axis].stride[0];
  }
}

PoolOutputParams::PoolOutputParams(const Operation& operation) : type_(operation.input().type) {
  if (const auto* pool = std::get_if<Pool>(operation.op)) {
    base_.activation = pool->activation;
    base_.same_quantization = same_quantization(operation.input(), operation.output());
    averages_ = pool->kind != PoolKind::max;
  }
  base_.requantization = requantization_of(operation.input(), operation.output(), base_.activation);
}

PoolOutput PoolOutputParams::operator()(int32_t cells, double divisor) const {
  PoolOutput output_params = base_;
  if (!averages_) return output_params;
  if (is_float(type_)) {
    output_params.inverse_count = static_cast<float>(1 / divisor);
    return output_params;
  }
  Requantization& q = output_params.requantization;
  const auto n = static_cast<int32_t>(divisor);
  if (!output_params.same_quantization) {
    q.input_zero_point *= cells;
    q.multiplier = divided(q.multiplier, n);
    return output_params;
  }
  // Each cell of padding adds a zero point to the sum.
  q.input_zero_point *= cells - n;
  q.output_zero_point = 0;
  // A reciprocal that is just too large pushes ties away from zero. It moves nothing else across one while its error,
  // the sum / 2^31, is below 1 / 2n.
  const double largest_sum = divisor * (is_8bit(type_) ? 256 : 32768);
  if (largest_sum * 2 * divisor >= 0x1p31) {
    output_params.divisor = n;
  } else if (n > 1) {
    q.multiplier = {static_cast<int32_t>((1U << 31) / n + 1), 0};
  }
  return output_params;
}

}  // namespace tandem
