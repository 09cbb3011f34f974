#pragma once

// Tensors in a backend's memory, placed so that a stray access shows: as a fault against a guard page on the host, and
// otherwise as a changed byte around or between the rows.

#include "tests/runtime/backends/instance.h"

namespace tandem::test {

/// A copy whose last byte is followed by an inaccessible page, or with `guard_front` whose first byte follows one.
std::shared_ptr<std::byte> guarded_copy(const Bytes& bytes, bool guard_front = false);

struct Placement {
  /// Which end of a host tensor touches a guard page.
  bool guard_front = false;
  /// Off the host, starts one element past the backend's alignment.
  bool misaligned = false;
  /// Leaves gaps between the neighbours on axis 0.
  bool pitched = false;
};

class PlacedTensor {
 public:
  static Result<PlacedTensor> make(Backend& backend, Stream& stream, const TensorInfo& info, const Bytes& values,
                                   Placement placement);

  Binding binding() const { return binding_; }
  /// The values, densely. Fails if a byte outside them has changed.
  Result<Bytes> read(Stream& stream) const;

 private:
  Bytes surround(const Bytes& values) const;

  std::shared_ptr<void> memory_;
  Binding start_, binding_;
  size_t before_ = 0, after_ = 0;
  size_t rows_ = 1, row_bytes_ = 0, pitch_ = 0;
};

/// Neither a plausible float nor zero.
inline constexpr std::byte kUntouched{0xe5};

}  // namespace tandem::test
