#pragma once

// What the OpenCL backend is measured against. Each gives work to be timed, which includes its wait.

#include <cstdint>
#include <functional>

#include "core/backend.h"

namespace tandem::benchmarks {

/// A 150 KB upload, 65 launches that do next to nothing, and a 1 KB download.
Result<std::function<Status()>> launch_floor(Backend& gpu);

struct Product {
  int32_t rows, columns, depth;
};

/// CLBlast's SGEMM, so many times over.
Result<std::function<Status()>> clblast_product(Backend& gpu, const Product& product, int repeats);

}  // namespace tandem::benchmarks
