#include "runtime/opencl/index_reporter.h"

#include <bit>
#include <utility>

#include "core/ops/indices.h"

namespace tandem::opencl {

Status IndexReporter::before_launches(Queue& queue) {
  static constexpr IndexReport kNothing{};
  if (std::exchange(is_clear_, false)) return {};
  return queue.write(&kNothing, {.memory = buffer_.get()}, sizeof kNothing);
}

Status IndexReporter::after_launches(Queue& queue) {
  return queue.read({.memory = buffer_.get()}, &report_, sizeof report_);
}

Status IndexReporter::check() {
  is_clear_ = report_.found == 0;
  if (is_clear_) return {};
  // Every target is little-endian.
  return status_of(StrayIndex{std::bit_cast<int64_t>(report_.index), report_.axis, report_.extent});
}

}  // namespace tandem::opencl
