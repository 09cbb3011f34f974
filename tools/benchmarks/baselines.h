#pragma once

// Baselines for the OpenCL backend. Each returns a function to time, which queues work and waits for it to finish.

#include <cstdint>
#include <functional>

#include "core/backend.h"

namespace tandem::benchmarks {

/// The driver's overhead for a model like MobileNet: a 150 KB upload, 65 launches that do next to nothing, and a 1 KB
/// download.
Result<std::function<Status()>> launch_floor(Backend& gpu);

struct Product {
  int32_t rows, columns, depth;
};

/// CLBlast's SGEMM, queued `repeats` times.
Result<std::function<Status()>> clblast_product(Backend& gpu, const Product& product, int repeats);

}  // namespace tandem::benchmarks
