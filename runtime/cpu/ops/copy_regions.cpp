#include "runtime/cpu/ops/copy_regions.h"

#include <algorithm>
#include <utility>

#include "core/ops/movement.h"

namespace tandem {
namespace {

/// `shape` elements of the source, from `begin` by `step`, go to the output from `at` on.
struct Region {
  int source = 0;
  Slice slice;
  PerAxis at{};
};

/// A kernel is called for each line of runs. So where those lines are very short, as when a photo's channels are
/// reversed, each place in them becomes a box.
void add_with_long_lines(CopyRegion box, std::vector<CopyRegion>& boxes) {
  constexpr int32_t kShortLine = 8;
  Traversal::Axis line;
  if (const int rank = box.runs.rank;
      rank > 1 && box.runs.innermost().extent <= kShortLine && box.runs.axes[rank - 2].extent > kShortLine) {
    line = std::exchange(box.runs.axes[--box.runs.rank], {});
  }
  for (int32_t place = 0; place < line.extent; ++place) {
    CopyRegion& part = boxes.emplace_back(box);
    part.from += place * line.stride[0];
    part.to += place * line.stride[1];
  }
}

void add_box(const Operation& operation, const Region& region, std::vector<CopyRegion>& boxes) {
  const auto& [begin, step, shape] = region.slice;
  if (shape.elements() == 0) return;
  const auto size = static_cast<int32_t>(size_of(operation.output().type));
  const bool fills = region.source == CopyRegion::kFill;
  // A fill has the output's own strides, so that nothing keeps its runs short.
  const Shape& source = fills ? operation.output().shape : operation.input(region.source).shape;
  CopyRegion box{.source = region.source, .run = size};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int32_t from_stride = dense_stride(source, axis) * size;
    const int32_t to_stride = dense_stride(operation.output().shape, axis) * size;
    box.from += begin[axis] * from_stride;
    box.to += region.at[axis] * to_stride;
    if (shape[axis] > 1) box.runs.append({shape[axis], {step[axis] * from_stride, to_stride}});
  }
  if (Traversal::Axis& last = box.runs.axes[box.runs.rank - 1]; last.stride[0] == size && last.stride[1] == size) {
    box.run *= last.extent;
    last = {};
    box.runs.rank = std::max(box.runs.rank - 1, 1);
  }
  add_with_long_lines(box, boxes);
}

/// Splits this axis and the later ones into their borders and their middle.
void add_padded(const Operation& operation, Region region, int axis, std::vector<CopyRegion>& boxes) {
  if (region.slice.shape.elements() == 0) return;
  if (axis == region.slice.shape.rank() || region.source == CopyRegion::kFill) return add_box(operation, region, boxes);
  const auto& op = std::get<Pad>(*operation.op);
  const int32_t extent = operation.input().shape[axis];
  const int32_t counts[] = {op.before[axis], extent, op.after[axis]};
  const bool mirrors = op.mode != PadMode::constant;
  for (int part = 0; part < 3; region.at[axis] += counts[part++]) {
    region.source = part == 1 || mirrors ? 0 : CopyRegion::kFill;
    region.slice.shape[axis] = counts[part];
    region.slice.begin[axis] = std::max(pad_source(op.mode, region.at[axis] - op.before[axis], extent), 0);
    region.slice.step[axis] = part != 1 && mirrors ? -1 : 1;
    add_padded(operation, region, axis + 1, boxes);
  }
}

class BoxWriter {
 public:
  const CopyKernel& kernel;
  const CopyRegion& box;
  const std::byte* source;
  std::byte* output;
  int32_t begin, end;

  /// What one index of an axis holds lies between its own start and the next one's.
  void write(int axis, int32_t from, int32_t to) const {
    if (to >= end) return;
    const auto& [extent, stride] = box.runs.axes[axis];
    const int32_t pitch = std::max(stride[1], box.run);
    int32_t first = std::max(begin - to, 0) / pitch;
    int32_t last = std::min((end - 1 - to) / pitch, extent - 1);
    if (axis + 1 < box.runs.rank) {
      for (int32_t i = first; i <= last; ++i) write(axis + 1, from + i * stride[0], to + i * pitch);
      return;
    }
    const auto write_cut = [&](int32_t i) {
      const int32_t skipped = std::max(begin - (to + i * pitch), 0);
      write_runs(from + i * stride[0] + skipped, to + i * pitch + skipped, 1,
                 std::min(box.run, end - (to + i * pitch)) - skipped);
    };
    if (first <= last && to + first * pitch < begin) write_cut(first++);
    if (first <= last && to + last * pitch + box.run > end) write_cut(last--);
    if (first <= last) write_runs(from + first * stride[0], to + first * pitch, last + 1 - first, box.run);
  }

 private:
  void write_runs(int32_t from, int32_t to, int32_t count, int32_t bytes) const {
    if (bytes <= 0) return;
    const bool fills = box.source == CopyRegion::kFill;
    const auto& stride = box.runs.innermost().stride;
    (fills ? kernel.fill
           : kernel.copy)({fills ? source : source + from, stride[0], output + to, static_cast<size_t>(stride[1]),
                           static_cast<size_t>(count), static_cast<size_t>(bytes)});
  }
};

}  // namespace

std::vector<CopyRegion> copy_regions_of(const Operation& operation) {
  std::vector<CopyRegion> boxes;
  if (const auto* slice = std::get_if<Slice>(operation.op)) {
    add_box(operation, {.slice = *slice}, boxes);
  } else if (const auto* join = std::get_if<Concatenate>(operation.op)) {
    for (Region region; region.source < std::ssize(operation.inputs); ++region.source) {
      region.slice.shape = operation.input(region.source).shape;
      add_box(operation, region, boxes);
      region.at[join->axis] += region.slice.shape[join->axis];
    }
  } else {
    add_padded(operation, {.slice = {.shape = operation.output().shape}}, 0, boxes);
  }
  return boxes;
}

void write_box(const CopyKernel& kernel, const CopyRegion& box, const std::byte* source, std::byte* output,
               int32_t begin, int32_t end) {
  BoxWriter{kernel, box, source, output, begin, end}.write(0, box.from, box.to);
}

}  // namespace tandem
