#include "core/ops/sliding_window.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/integers.h"

namespace tandem {
namespace {

/// Completes an axis whose outputs, and under `same` its padding, are still to be found.
Status resolve_axis(const char* name, bool same, bool ceil, SlidingAxis& axis) {
  if (axis.taps < 1) return invalid("the window's ", name, " is ", axis.taps, ", but must be at least 1");
  if (axis.stride < 1) return invalid("the ", name, " stride is ", axis.stride, ", but must be at least 1");
  if (axis.dilation < 1) return invalid("the ", name, " dilation is ", axis.dilation, ", but must be at least 1");
  if (axis.pad_before < 0 || axis.pad_after < 0) return invalid("the ", name, " padding is negative");
  if (same && (axis.pad_before != 0 || axis.pad_after != 0)) return invalid("padding is both `same` and explicit");

  const int64_t span = int64_t{axis.taps - 1} * axis.dilation + 1;
  int64_t padding = int64_t{axis.pad_before} + axis.pad_after;
  if (same)
    padding = std::max<int64_t>((ceil_div<int64_t>(axis.input, axis.stride) - 1) * axis.stride + span - axis.input, 0);
  if (axis.input + padding + span + axis.stride > std::numeric_limits<int32_t>::max()) {
    return unsupported("the ", name, " with its window, stride and padding does not fit 32 bits");
  }
  if (same) {
    axis.pad_before = static_cast<int32_t>(padding / 2);
    axis.pad_after = static_cast<int32_t>(padding - axis.pad_before);
    axis.output = ceil_div(axis.input, axis.stride);
    return {};
  }

  const int64_t travel = axis.input + padding - span;
  if (travel < 0) return invalid("a window of ", span, " does not fit a padded ", name, " of ", axis.input + padding);
  int64_t last = ceil ? ceil_div(travel, axis.stride) : travel / axis.stride;
  if (ceil && last * axis.stride >= axis.input + axis.pad_before) --last;
  axis.output = static_cast<int32_t>(last + 1);
  return {};
}

}  // namespace

Result<SlidingWindow> resolve(const WindowRequest& request) {
  const auto axis = [&request](int32_t Extent::* along, int32_t before, int32_t after) {
    return SlidingAxis{.input = request.input.*along,
                       .taps = request.taps.*along,
                       .stride = request.stride.*along,
                       .dilation = request.dilation.*along,
                       .pad_before = before,
                       .pad_after = after};
  };
  const Padding& padding = request.padding;
  SlidingWindow window{axis(&Extent::depth, padding.front, padding.back),
                       axis(&Extent::height, padding.top, padding.bottom),
                       axis(&Extent::width, padding.left, padding.right)};
  TANDEM_TRY(resolve_axis("depth", padding.same, request.ceil, window.depth));
  TANDEM_TRY(resolve_axis("height", padding.same, request.ceil, window.height));
  TANDEM_TRY(resolve_axis("width", padding.same, request.ceil, window.width));
  return window;
}

}  // namespace tandem
