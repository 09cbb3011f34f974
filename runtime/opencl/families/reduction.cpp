// Operators that combine many input elements into each result.

#include <algorithm>

#include "core/ops/min_max.h"
#include "core/ops/pool.h"
#include "core/ops/reduce.h"
#include "core/ops/softmax.h"
#include "runtime/opencl/families/common.h"

namespace tandem::opencl {
namespace {

/// In the vectors of the kernels that use teams.
constexpr int32_t kLanes = 4;

/// Planes have no channels to fill a vector with, but the usual halving of their width can fill it with pixels.
Fit fit_pool_pairs(const Request& request) {
  const Pool* op = request.op<Pool>();
  if (op == nullptr || op->indices) return Fit::none;
  const Pooling pooling = pooling_of(request.head());
  const SlidingAxis& x = pooling.width;
  const bool pairs = x.taps == 2 && x.stride == 2 && x.pad_before == 0 && x.output <= x.input / 2;
  return pairs && pooling.channels == 1 ? Fit::preferred : Fit::none;
}

template <bool pairs>
void write_pool(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  const Pool& op = *request.op<Pool>();
  const Pooling pooling = pooling_of(head);
  const DataType type = head.input().type;
  const int32_t lanes = pooling.channels < 4 && !pairs ? 1 : lanes_of(type);
  PoolParameters p{.z = slide_of(pooling.depth),
                   .y = slide_of(pooling.height),
                   .x = slide_of(pooling.width),
                   .channels = pooling.channels,
                   .planes = pooling.planes,
                   .exclude_padding = pooling.exclude_padding,
                   .root_mean_square = op.kind == PoolKind::l2,
                   .same_quantization = same_quantization(head.input(), head.output()),
                   .bounds = bounds_of(op.activation)};
  if (!is_float(type)) p.stage = stage_of(requantization_of(head.input(), head.output(), op.activation));
  Launch launch{.kernel = "pool",
                .options = summing_options(type, request.traits)
                               .define("LANES", lanes)
                               .define_if(op.kind == PoolKind::max, "MAXIMUM")
                               .define_if(op.indices, "INDICES")
                               .define_if(pairs, "PAIRS"),
                .tensors = {recipe.input(request.chain, 0), Recipe::output()},
                .parameters = bytes_of(p),
                .grid = {.units = pooling.rows() * pooling.width.output,
                         .line = pooling.width.output,
                         .block = pairs ? lanes : 1,
                         .items = ceil_div(pooling.channels, lanes)}};
  if (op.indices) launch.tensors.push_back(Recipe::output(1));
  recipe.launches.push_back(std::move(launch));
}

Fit fit_mean(const Request& request) {
  const Reduce* op = request.op<Reduce>();
  if (op == nullptr || op->kind != ReduceKind::mean) return Fit::none;
  const TensorInfo& input = request.head().input();
  return input.shape.elements() > 0 && (is_float(input.type) || size_of(input.type) <= 2) ? Fit::preferred : Fit::none;
}

Fit fit_softmax(const Request& request) {
  const Softmax* op = request.op<Softmax>();
  return op != nullptr && !op->log && request.head().input().type != DataType::i16 ? Fit::preferred : Fit::none;
}

void write_reduce(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  const auto [kept, reduced] = reduction_of(head);
  const auto count = static_cast<int32_t>(reduced.positions());
  ReduceParameters p{.kept = walk_of(kept), .reduced = walk_of(reduced), .vectors = count, .count = count};
  Grid grid{.units = kept.positions()};
  if (reduced.innermost().stride[0] == 1) {
    p.run = reduced.innermost().extent;
    p.reduced.extent[0] = ceil_div(p.run, kLanes);
    p.reduced.stride_a[0] = kLanes;
    p.vectors = count / p.run * p.reduced.extent[0];
  } else {
    grid.line = kept.innermost().extent;
    grid.block = kLanes;
  }
  grid.items = grid.team = p.team = team_size(request.traits, ceil_div(grid.units, grid.block), p.vectors, p.run > 0);
  if (!is_float(head.input().type)) {
    Requantization requantization = requantization_of(head.input(), head.output());
    requantization.multiplier = divided(requantization.multiplier, count);
    p.stage = stage_of(requantization);
  }
  recipe.launches.push_back({.kernel = "reduce",
                             .options = summing_options(head.input().type, request.traits),
                             .tensors = {recipe.input(request.chain, 0), Recipe::output()},
                             .parameters = bytes_of(p),
                             .grid = grid});
}

void write_softmax(const Request& request, Recipe& recipe) {
  const Operation& head = request.head();
  const TensorInfo& output = head.output();
  const int64_t rows = output_rows(head);
  SoftmaxParameters p{.length = output.shape[-1],
                      .team = team_size(request.traits, rows, ceil_div(output.shape[-1], kLanes), true),
                      .beta = request.op<Softmax>()->beta};
  Region table = Recipe::output();  // Floats read none.
  if (is_quantized(output)) {
    const QuantizedSoftmax softmax = quantized_softmax_of(head);
    p.stage = stage_of({0, softmax.inverse_scale, softmax.zero_point, range_of(output.type)});
    table = recipe.table({softmax.exponentials.begin(), softmax.exponentials.end()});
  }
  recipe.launches.push_back({.kernel = "softmax",
                             .options = summing_options(output.type, request.traits),
                             .tensors = {recipe.input(request.chain, 0), table, Recipe::output()},
                             .parameters = bytes_of(p),
                             .grid = {.units = rows, .items = p.team, .team = p.team}});
}

/// Each pass leaves one pair for each part of an item, until an item has only one.
void write_min_max(const Request& request, Recipe& recipe) {
  constexpr int32_t kPartLength = 8192;
  const Shape& shape = request.head().input().shape;
  const int64_t items = item_count(shape);
  Region from = recipe.input(request.chain, 0);
  auto length = static_cast<int32_t>(item_size(shape));
  int32_t parts = 0;
  do {
    parts = ceil_div(length, kPartLength);
    const Region to = parts == 1 ? Recipe::output() : recipe.scratch(items * parts * 2 * sizeof(float));
    const int32_t steps = ceil_div(std::min(length, kPartLength), kLanes);
    const int32_t team = team_size(request.traits, 1, steps, true);
    recipe.launches.push_back({.kernel = "min_max",
                               .tensors = {from, to},
                               .parameters = bytes_of(MinMaxParameters{length, parts, kPartLength, team}),
                               .grid = {.units = items * parts, .items = team, .team = team}});
    from = to;
    length = parts * 2;
  } while (parts > 1);
}

constexpr Variant kVariants[] = {
    {"pool_planar_pairs", fit_pool_pairs, write_pool<true>},
    {"pool", fit_any<Pool>, write_pool<false>},
    {"reduce", fit_mean, write_reduce},
    {"softmax", fit_softmax, write_softmax},
    {"min_max", fit_any<MinMax>, write_min_max},
};

}  // namespace

std::span<const Variant> reduction_variants() { return kVariants; }

}  // namespace tandem::opencl
