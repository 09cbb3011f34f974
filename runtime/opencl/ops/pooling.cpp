// Pool: average, maximum and L2 pooling.

#include <algorithm>

#include "core/ops/pool.h"
#include "runtime/opencl/ops/epilogue.h"
#include "runtime/opencl/ops/shared_reduce.h"
#include "runtime/opencl/ops/sweep.h"

namespace tandem::opencl {
namespace {

/// Planes have no channels to fill a vector with, but the usual halving of their width can fill it with pixels.
Fit fit_pool_pairs(const Request& request) {
  const Pool* op = request.op<Pool>();
  if (op == nullptr || op->indices) return Fit::none;
  const Pooling pooling = pooling_of(request.head());
  const SlidingAxis& x = pooling.width;
  const bool pairs = x.taps == 2 && x.stride == 2 && x.pad_before == 0 && x.output <= x.input / 2;
  return pairs && pooling.channels == 1 ? Fit::preferred : Fit::none;
}

int64_t window_cells(const Pooling& pooling) {
  const auto cells = [](const SlidingAxis& axis) { return int64_t{std::min(axis.taps, axis.input)}; };
  return cells(pooling.depth) * cells(pooling.height) * cells(pooling.width);
}

/// Large windows give few results, as in global pooling: too few for a work-item each to keep a device busy.
Fit fit_pool_split(const Request& request) {
  constexpr int64_t kFewestCells = 32;
  if (request.op<Pool>() == nullptr) return Fit::none;
  const Pooling pooling = pooling_of(request.head());
  if (window_cells(pooling) < kFewestCells) return Fit::none;
  const int64_t tasks = pooling.rows() * pooling.width.output * ceil_div(pooling.channels, kLanes);
  return tasks < request.traits.busy_items ? Fit::preferred : Fit::possible;
}

FusionExtent fuse_pool(const Request& request) {
  const Pool& op = *request.op<Pool>();
  return op.indices || op.layout != Layout::channels_last ? FusionExtent() : fuse_epilogue(request.chain, 1);
}

int32_t pooled_lanes(const Request& request, int32_t channels) {
  if (channels < kLanes && request.chain.size() == 1) return 1;
  // Narrower vectors give a large GPU more tasks.
  if (request.tile.split && request.traits.is_discrete) return kLanes;
  return channel_lanes(request, request.head().input().type, channels);
}

template <bool pairs>
void write_pool(const Request& request, KernelSpec& spec) {
  const Operation& head = request.head();
  const Pool& op = *request.op<Pool>();
  const Pooling pooling = pooling_of(head);
  const DataType type = head.input().type;
  const bool split = request.tile.split;
  const int32_t lanes = pairs ? computed_lanes(type, request.traits) : pooled_lanes(request, pooling.channels);
  PoolParameters p{.z = slide_of(pooling.depth),
                   .y = slide_of(pooling.height),
                   .x = slide_of(pooling.width),
                   .channels = pooling.channels,
                   .planes = pooling.planes,
                   .exclude_padding = pooling.exclude_padding,
                   .same_quantization = same_quantization(head.input(), head.output()),
                   .bounds = bounds_of(op.activation)};
  if (!is_float(type)) p.stage = stage_of(requantization_of(head.input(), head.output(), op.activation));
  Launch launch{.kernel = "pool",
                .options = result_options(type, request.traits)
                               .define("LANES", lanes)
                               .define_if(op.kind == PoolKind::max, "MAXIMUM")
                               .define_if(op.kind == PoolKind::l2, "SQUARES")
                               .define_if(op.indices, "INDICES")
                               .define_if(pairs, "PAIRS")
                               .define_if(split, "SPLIT"),
                .tensors = {spec.input(request.chain, 0)},
                .grid = {.units = pooling.rows() * pooling.width.output,
                         .line = pooling.width.output,
                         .block = pairs ? lanes : 1,
                         .items = ceil_div(pooling.channels, lanes),
                         .dimensions = split ? 1 : 3}};
  p.epilogue = Epilogue(request.chain, 1, pooling.channels, spec).write(Epilogue::Least::none, launch);
  if (op.indices) launch.tensors.push_back(KernelSpec::output(1));
  if (split) {
    const SharedReduce reduction{.steps = window_cells(pooling),
                                 .contiguous = pooling.channels <= lanes,
                                 .state_bytes = lanes * sizeof(int32_t) * (op.indices ? 2 : 1),
                                 .neighbours = launch.grid.items};
    return add_shared_reduce(request.traits, std::move(launch), p, reduction, spec);
  }
  launch.parameters = bytes_of(p);
  spec.launches.push_back(std::move(launch));
}

constexpr Variant kPoolingVariants[] = {
    {"pool_planar_pairs", fit_pool_pairs, write_pool<true>},
    {"pool_split", fit_pool_split, write_pool<false>, {.split = true}, fuse_pool},
    {"pool", fit_any<Pool>, write_pool<false>, {}, fuse_pool},
};

}  // namespace

std::span<const Variant> pooling_variants() { return kPoolingVariants; }

}  // namespace tandem::opencl
