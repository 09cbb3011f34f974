#pragma once

#include <memory>

#include "core/backend.h"

namespace tandem::test {

struct DeviceLog {
  int uploads = 0;
  int downloads = 0;
  int waits = 0;
  /// Queued, and not yet done.
  int pending = 0;
  /// If positive, counts down with each launch, and the one that reaches 0 fails.
  int launches_until_failure = 0;
};

/// A backend with memory of its own that is as lazy as the interface allows: nothing happens until finish(). It fuses
/// any two operations, through scratch memory, declines Softmax, and computes as the reference does.
std::unique_ptr<Backend> make_queued_device(DeviceLog& log);

}  // namespace tandem::test
