// Operators that move elements unchanged. Each is a Traversal of its input, which write_gather() turns into a launch.

#include "core/ops/movement.h"

#include <algorithm>
#include <bit>

#include "runtime/opencl/families/common.h"

namespace tandem::opencl {
namespace {

/// For a traversal whose innermost axis is contiguous. It works in bytes, so one program serves every type.
void write_copy(const Request& request, const Traversal& traversal, Recipe& recipe) {
  constexpr int32_t kLanes = 16;
  const auto element = static_cast<int32_t>(size_of(request.head().output().type));
  Walk runs = walk_of(traversal, 1);
  for (int& stride : runs.stride_a) stride *= element;
  recipe.launches.push_back(
      {.kernel = "copy_strided",
       .options = BuildOptions().define("LANES", kLanes),
       .tensors = {recipe.input(request.chain, 0), Recipe::output()},
       .parameters = bytes_of(runs),
       .grid = {
           .units = traversal.positions() * element, .line = traversal.innermost().extent * element, .block = kLanes}});
}

/// For a traversal whose contiguous axis is `row_axis`, which is not the innermost.
void write_transpose(const Request& request, const Traversal& traversal, int row_axis, Recipe& recipe) {
  constexpr const char* kTypesBySize[] = {"uchar", "ushort", "int", "long"};
  const size_t element = size_of(request.head().output().type);
  const int32_t lanes = element <= 2 ? 8 : 4;
  const auto patch_side = [lanes](int32_t extent) {
    return static_cast<int32_t>(std::bit_floor(std::min<uint32_t>(ceil_div(extent, lanes), 8)));
  };

  Traversal planes;
  int32_t middle = 1;
  for (int axis = 0; axis < traversal.rank - 1; ++axis) {
    if (axis != row_axis) planes.append(traversal.axes[axis]);
    if (axis > row_axis) middle *= traversal.axes[axis].extent;
  }
  const int32_t rows = traversal.axes[row_axis].extent;
  const Traversal::Axis& columns = traversal.innermost();
  const int32_t width = patch_side(columns.extent);
  const TransposeParameters p{.planes = walk_of(planes),
                              .middle = middle,
                              .columns = columns.extent,
                              .column_stride = columns.stride[0],
                              .patch_width = width,
                              .patch_height = patch_side(rows),
                              .patches_across = ceil_div(columns.extent, width * lanes)};
  recipe.launches.push_back(
      {.kernel = "transpose",
       .options = BuildOptions().define("T", kTypesBySize[std::countr_zero(element)]).define("LANES", lanes),
       .tensors = {recipe.input(request.chain, 0), Recipe::output()},
       .parameters = bytes_of(p),
       .grid = {.units = planes.positions() / middle * rows,
                .line = rows,
                .block = p.patch_height * lanes,
                .items = int64_t{middle} * p.patches_across * p.patch_width * p.patch_height}});
}

void write_gather(const Request& request, const Traversal& traversal, Recipe& recipe) {
  for (int axis = 0; axis < traversal.rank - 1; ++axis) {
    if (traversal.axes[axis].stride[0] == 1) return write_transpose(request, traversal, axis, recipe);
  }
  write_copy(request, traversal, recipe);
}

void write_reshape(const Request& request, Recipe& recipe) {
  Traversal traversal;
  traversal.append({static_cast<int32_t>(request.head().output().shape.elements()), {1}});
  write_gather(request, traversal, recipe);
}

void write_permute(const Request& request, Recipe& recipe) {
  write_gather(request, permutation_of(request.head()), recipe);
}

constexpr Variant kVariants[] = {
    {"copy", fit_any<Reshape>, write_reshape},
    {"permute", fit_any<Permute>, write_permute},
};

}  // namespace

std::span<const Variant> movement_variants() { return kVariants; }

}  // namespace tandem::opencl
