#pragma once

// A variant writes its KernelSpec when it is packed, and again for each plan, whose shapes may differ. A plan refers to
// the packed constants by their index in its own spec, so the two specs must list the same constants in the same order.
// This checks that they do, since a mismatch would make a kernel read the wrong buffer or run past its end.

#include <optional>
#include <vector>

#include "runtime/opencl/kernel_spec.h"

namespace tandem::opencl {

/// What a spec's constants are, without their values.
class ConstantLayout {
 public:
  /// `packed` is the spec from which the constants were made. It is not kept.
  explicit ConstantLayout(const KernelSpec& packed);

  /// Fails as unsupported unless each of the spec's constants has the packed one's size and source, is computed by the
  /// same launch if by any, and is still there if a run reads it.
  Status check(const KernelSpec& planned) const;

 private:
  struct Entry {
    size_t bytes;
    std::optional<size_t> image_of, input;
    bool is_kept;
  };

  std::vector<Entry> entries_;
  /// The launches that computed constants, such as a packed filter.
  std::vector<Launch> fills_;
};

}  // namespace tandem::opencl
